# Of the C tests, only tests/peer needs libllama and a model. tests/cli drives the program, under pytest.

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC .)
target_compile_definitions(test_support PUBLIC SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(test_support PUBLIC reins_engine deps::cmocka deps::jansson)

function(add_reins_test name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE test_support)
  add_test(NAME ${name} COMMAND ${name})
endfunction()

file(GLOB unit_sources CONFIGURE_DEPENDS unit/*.c)
if(APPLE) # whose linker has no --wrap
  list(FILTER unit_sources EXCLUDE REGEX test_memory)
endif()
foreach(source ${unit_sources})
  get_filename_component(name ${source} NAME_WE)
  add_reins_test(${name} ${source})
endforeach()
target_sources(test_list_skim PRIVATE ../src/request/list_skim.c)
target_sources(test_padded_passes PRIVATE ../src/engine/llama/padded_passes.c)
target_sources(test_probe PRIVATE ../src/engine/llama/probe.c)
if(TARGET test_memory)
  target_link_options(test_memory PRIVATE
      LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=aligned_alloc,--wrap=free
      LINKER:--wrap=pcre2_compile_context_create_8,--wrap=pcre2_match_context_create_8
      LINKER:--wrap=pcre2_match_data_create_8)
endif()

add_executable(digest neon/digest.c)
target_link_libraries(digest PRIVATE reins_core)

file(GLOB simulator_sources CONFIGURE_DEPENDS simulator/*.c)
list(FILTER simulator_sources EXCLUDE REGEX "/(simulator|sabotage|conformance)\\.c$")
add_library(simulation OBJECT ${simulator_sources})
target_link_libraries(simulation PRIVATE test_support)
add_reins_test(simulator simulator/simulator.c $<TARGET_OBJECTS:simulation>)
add_reins_test(conformance simulator/conformance.c $<TARGET_OBJECTS:simulation>)
if(NOT APPLE)
  add_reins_test(sabotage simulator/sabotage.c $<TARGET_OBJECTS:simulation>)
  target_link_options(sabotage PRIVATE LINKER:--wrap=generation_truncate)
endif()

add_executable(run_cases cases/run_cases.c)
target_link_libraries(run_cases PRIVATE test_support)
file(GLOB case_files CONFIGURE_DEPENDS cases/*.txt)
foreach(file ${case_files})
  get_filename_component(name ${file} NAME_WE)
  add_test(NAME cases_${name} COMMAND run_cases ${file})
  set_tests_properties(cases_${name} PROPERTIES SKIP_RETURN_CODE 77)
endforeach()

if(REINS_PROGRAM)
  add_executable(render_chat chat/render.c)
  target_link_libraries(render_chat PRIVATE reins_chat)
  foreach(name test_chat_request test_calls)
    add_reins_test(${name} chat/${name}.c chat/chatting.c)
    target_link_libraries(${name} PRIVATE reins_plan)
  endforeach()

  foreach(name test_body test_cache)
    add_reins_test(${name} server/${name}.c)
    target_link_libraries(${name} PRIVATE reins_server)
  endforeach()
  add_executable(scripted_server server/scripted_server.c server/replaying_model.c)
  target_link_libraries(scripted_server PRIVATE test_support reins_server)
  target_compile_definitions(scripted_server PRIVATE CHECKS_THREADS=$<BOOL:${REINS_SANITIZE_THREADS}>)

  add_library(fuzz_targets OBJECT fuzz/targets.c fuzz/fuzzer.c)
  target_link_libraries(fuzz_targets PUBLIC test_support reins_server)
  add_reins_test(test_fuzz_inputs fuzz/test_inputs.c)
  target_link_libraries(test_fuzz_inputs PRIVATE fuzz_targets)
  if(REINS_FUZZ)
    add_executable(fuzzer)
    target_link_libraries(fuzzer PRIVATE fuzz_targets -fsanitize=fuzzer)
  endif()

  add_reins_test(test_agreement peer/test_agreement.c ../src/cli/bench/peer.c
                 ../src/cli/bench/workload.c)
  add_reins_test(test_gbnf_agreement peer/test_gbnf_agreement.c)
  add_reins_test(test_schema peer/test_schema.c)
  add_reins_test(test_llama_sampler peer/test_llama_sampler.c)
  target_link_libraries(test_llama_sampler PRIVATE reins_llama_sampler)
  foreach(name test_agreement test_gbnf_agreement test_schema test_llama_sampler)
    target_compile_definitions(${name} PRIVATE REINS_DEFAULT_MODEL="${REINS_DEFAULT_MODEL}")
    target_link_libraries(${name} PRIVATE reins_llama)
  endforeach()
  target_link_libraries(test_schema PRIVATE reins_chat)

  add_reins_test(test_context_size peer/test_context_size.c)
  target_link_libraries(test_context_size PRIVATE reins_llama)

  # tests/cli/test_install.py builds it as a user would. This is for the compiler's warnings.
  add_executable(example_rewinds ../examples/embed/rewinds.c)
  target_link_libraries(example_rewinds PRIVATE reins_llama_sampler reins_static deps::llama)

  # These are given a model, by tests/cli/test_speculation.py, test_slots.py and test_long_chats.py.
  add_executable(speculation_proof peer/speculation_proof.c peer/recording.c peer/real_model.c)
  add_executable(rewinding_walk peer/rewinding_walk.c peer/real_model.c)
  add_executable(concurrent_jobs_walk peer/concurrent_jobs_walk.c peer/real_model.c)
  add_executable(tokenizing_twin peer/tokenizing_twin.c peer/real_model.c)
  add_executable(shifting_walk peer/shifting_walk.c peer/real_model.c)
  foreach(name speculation_proof rewinding_walk concurrent_jobs_walk shifting_walk tokenizing_twin)
    target_link_libraries(${name} PRIVATE test_support reins_llama)
  endforeach()
endif()

# tests/lock builds its programs with each release's own headers. This shows that they compile with
# today's too, and tells it how to link libreins-llama.
if(REINS_PROGRAM)
  file(GLOB lock_programs CONFIGURE_DEPENDS lock/programs/*.c)
  add_library(lock_programs OBJECT ${lock_programs})
  target_link_libraries(lock_programs PRIVATE reins_shared deps::llama)

  get_target_property(lock_flags deps::llama INTERFACE_INCLUDE_DIRECTORIES)
  list(TRANSFORM lock_flags PREPEND -I)
  foreach(name llama utf8proc)
    get_target_property(files deps::${name} INTERFACE_LINK_LIBRARIES)
    list(GET files 0 file)
    get_filename_component(folder "${file}" DIRECTORY)
    list(APPEND lock_flags ${files} "-Wl,-rpath,${folder}")
  endforeach()
  list(JOIN lock_flags "\n" lock_flags)
  file(WRITE "${CMAKE_CURRENT_BINARY_DIR}/llama-flags.txt" "${lock_flags}\n")
endif()
