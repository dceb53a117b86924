# libllama: the one in LLAMA_DIR, else that of `make native`, else an installed one, else
# conda-forge's in .deps/llama.
# Defines deps::llama, deps::mtmd and REINS_LLAMA_LIB_DIR, or sets `llama_advice`.

set(llama_build 9222)
# libllama's header has no version, so a recent function stands in for one.
set(llama_recent_function llama_set_adapters_lora)

# Defines a macro for each change that later releases have made to something we use.
function(define_llama_changes header)
  set(LLAMA_HAS_LOAD_MODE "enum llama_load_mode")
  set(LLAMA_PENALTIES_TAKE_VOCAB "llama_sampler_init_penalties\\([^,]*n_vocab")
  set(LLAMA_DRY_TAKES_NO_CONTEXT "llama_sampler_init_dry\\([^,]*,[^,]*dry_multiplier")
  set(LLAMA_HAS_LOAD_MTP "bool load_mtp;")
  set(LLAMA_HAS_OTHER_CONTEXT " ctx_other;")
  file(READ "${header}" text)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${header}")
  foreach(change LLAMA_HAS_LOAD_MODE LLAMA_PENALTIES_TAKE_VOCAB LLAMA_DRY_TAKES_NO_CONTEXT
                 LLAMA_HAS_LOAD_MTP LLAMA_HAS_OTHER_CONTEXT)
    if(text MATCHES "${${change}}")
      target_compile_definitions(deps::llama INTERFACE ${change})
    endif()
  endforeach()
  # Their successor, llama_batch_ext, is missing from the releases before.
  if(text MATCHES "DEPRECATED\\([^(]* llama_decode\\(")
    target_compile_options(deps::llama INTERFACE -Wno-deprecated-declarations)
  endif()
endfunction()

# libmtmd reads images. It is one of llama.cpp's tools, so a build may lack it; the target is then
# empty.
function(import_mtmd lib_dir llama_include)
  add_library(deps::mtmd INTERFACE IMPORTED)
  find_uncached(library mtmd mtmd NO_DEFAULT_PATH PATHS "${lib_dir}")
  find_uncached(path mtmd_include mtmd-helper.h NO_DEFAULT_PATH
                PATHS "${llama_include}" "${llama_include}/../tools/mtmd")
  if(NOT (mtmd AND mtmd_include))
    message(STATUS "This libllama has no libmtmd beside it, so Reins will read no images")
    return()
  endif()
  target_include_directories(deps::mtmd INTERFACE "${mtmd_include}")
  target_link_libraries(deps::mtmd INTERFACE "${mtmd}")
  target_compile_definitions(deps::mtmd INTERFACE LLAMA_HAS_MTMD)
  file(STRINGS "${mtmd_include}/mtmd.h" has_length REGEX "size_t text_len;")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${mtmd_include}/mtmd.h")
  if(has_length)
    target_compile_definitions(deps::mtmd INTERFACE MTMD_TEXT_HAS_LENGTH)
  endif()
endfunction()

# Imports the libllama found with these search options, or says in `problem` why not.
function(import_llama problem)
  # A static libllama would need its back ends and their libraries named one by one.
  list(REMOVE_ITEM CMAKE_FIND_LIBRARY_SUFFIXES .a)
  find_uncached(library llama llama ${ARGN} PATH_SUFFIXES lib lib64 bin build/bin)
  if(NOT llama)
    set(${problem} "has no shared libllama" PARENT_SCOPE)
    return()
  endif()

  # The rest must be of the same build, so it is looked for beside libllama first. The headers are
  # one folder up in a prefix, and two up in a source tree.
  get_filename_component(lib_dir "${llama}" DIRECTORY)
  set(beside HINTS "${lib_dir}" "${lib_dir}/.." "${lib_dir}/../.." ${ARGN})
  find_uncached(library ggml ggml ${beside})
  find_uncached(library ggml_base ggml-base ${beside})
  find_uncached(path llama_include llama.h ${beside} PATH_SUFFIXES include)
  find_uncached(path ggml_include ggml.h ${beside} PATH_SUFFIXES include ggml/include)
  if(NOT (ggml AND ggml_base AND llama_include AND ggml_include))
    set(${problem} "lacks one of llama.h, ggml.h, libggml and libggml-base" PARENT_SCOPE)
    return()
  endif()

  file(STRINGS "${llama_include}/llama.h" recent REGEX ${llama_recent_function})
  if(NOT recent)
    set(${problem} "is too old: its llama.h has no ${llama_recent_function}" PARENT_SCOPE)
    return()
  endif()

  add_library(deps::llama INTERFACE IMPORTED)
  target_include_directories(deps::llama INTERFACE "${llama_include}" "${ggml_include}")
  target_link_libraries(deps::llama INTERFACE "${llama}" "${ggml}" "${ggml_base}")
  define_llama_changes("${llama_include}/llama.h")
  import_mtmd("${lib_dir}" "${llama_include}")
  set(REINS_LLAMA_LIB_DIR "${lib_dir}" PARENT_SCOPE)
endfunction()

string(CONCAT build_llama
       "   libllama: get llama.cpp (Reins is tested with release b${llama_build}), run\n"
       "     cmake -B build -DBUILD_SHARED_LIBS=ON && cmake --build build\n"
       "   in its folder, and here run `make LLAMA_DIR=that/folder`\n")

if(LLAMA_DIR)
  # A shell leaves the tilde in `make LLAMA_DIR=~/llama.cpp` to us, unless it is bash.
  string(REGEX REPLACE "^~/" "$ENV{HOME}/" llama_root "${LLAMA_DIR}")
  get_filename_component(llama_root "${llama_root}" ABSOLUTE BASE_DIR "${PROJECT_SOURCE_DIR}")
  import_llama(problem NO_DEFAULT_PATH PATHS "${llama_root}")
  if(NOT TARGET deps::llama)
    message(FATAL_ERROR " LLAMA_DIR, ${llama_root}, ${problem}.\n${build_llama}")
  endif()
elseif(EXISTS "${deps_dir}/native/reins-stamp")
  import_llama(problem NO_DEFAULT_PATH PATHS "${deps_dir}/native")
  if(NOT TARGET deps::llama)
    message(FATAL_ERROR " .deps/native ${problem}. Delete it, and run `make native` again.")
  endif()
else()
  # llama.cpp's programs on the PATH lead to an install that the compiler doesn't know of.
  find_uncached(program llama_program NAMES llama-server llama-cli)
  set(llama_hints "")
  if(llama_program)
    get_filename_component(llama_hints "${llama_program}/../.." ABSOLUTE)
  endif()
  import_llama(problem PATHS ${llama_hints})
  if(problem MATCHES "too old")
    message(NOTICE "set-up: the installed llama.cpp ${problem}")
  endif()
endif()

if(NOT TARGET deps::llama)
  conda_environment(llama ready llama.cpp=${llama_build})
  if(ready)
    import_llama(problem NO_DEFAULT_PATH PATHS "${deps_dir}/llama")
  endif()
endif()
if(NOT TARGET deps::llama)
  set(llama_advice "${build_llama}")
endif()
