cmake_minimum_required(VERSION 3.20)
project(reins VERSION 0.1.0 LANGUAGES C)

option(REINS_PROGRAM "Build the engine and the reins program, which need libllama and Rust" ON)
option(REINS_TESTS "Build the tests" ON)
option(REINS_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(REINS_SANITIZE_THREADS "Build with ThreadSanitizer" OFF)
option(REINS_FUZZ "Build the fuzzer, which needs clang" OFF)
option(REINS_WERROR "Make compiler warnings errors" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

add_compile_definitions(_GNU_SOURCE _DARWIN_C_SOURCE)
# The compiler may not fuse on its own, so every instruction set rounds alike.
add_compile_options(-ffp-contract=off -Wall -Wextra -Wpedantic -Wshadow -Wconversion
                    -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 -Wvla)
if(REINS_WERROR)
  add_compile_options(-Werror)
endif()
if(REINS_SANITIZE)
  add_compile_options(-fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all -g)
  add_link_options(-fsanitize=address,undefined)
endif()
if(REINS_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link
                      -fsanitize-coverage-ignorelist=${PROJECT_SOURCE_DIR}/tests/fuzz/unwatched.txt)
  add_link_options(-fsanitize=fuzzer-no-link)
endif()
if(REINS_SANITIZE_THREADS)
  add_compile_options(-fsanitize=thread -g)
  add_link_options(-fsanitize=thread)
endif()

include(cmake/Dependencies.cmake)

file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS src/core/*.c)
add_library(reins_objects OBJECT ${core_sources})
target_include_directories(reins_objects PUBLIC include src)
target_compile_definitions(reins_objects PUBLIC PCRE2_CODE_UNIT_WIDTH=8)
target_link_libraries(reins_objects PUBLIC deps::utf8proc deps::pcre2-8 m)

# libreins with its insides in view. package/ has the ones that others link.
add_library(reins_core STATIC)
target_link_libraries(reins_core PUBLIC reins_objects)

# The decode loop knows a back end only by its table of functions, so it needs no libllama.
file(GLOB engine_sources CONFIGURE_DEPENDS src/engine/*.c)
add_library(reins_engine STATIC ${engine_sources})
target_link_libraries(reins_engine PUBLIC reins_core)

# For the Python package: the part of src/request that reads presets and lists, and needs no Rust.
if(REINS_FIELDS)
  file(GLOB field_sources CONFIGURE_DEPENDS src/request/biases.c src/request/body.c
       src/request/fields.c src/request/foreign_*.c src/request/list*.c src/chat/json_text.c)
  add_library(reins_fields STATIC ${field_sources})
  target_link_libraries(reins_fields PUBLIC reins_core deps::jansson)
endif()

if(REINS_PROGRAM)
  find_package(Threads REQUIRED)
  file(GLOB llama_sources CONFIGURE_DEPENDS src/engine/llama/*.c)
  add_library(reins_llama STATIC ${llama_sources})
  target_link_libraries(reins_llama PUBLIC reins_engine deps::llama deps::mtmd deps::xxhash
                                           Threads::Threads ${CMAKE_DL_LIBS})

  add_subdirectory(src/hub)
  add_subdirectory(src/chat)
  add_subdirectory(src/request)
  add_subdirectory(src/plan)
  add_subdirectory(src/server)
  add_subdirectory(src/cli)
  add_subdirectory(src/llama_sampler)
  add_subdirectory(setup)
endif()

add_subdirectory(package)

if(REINS_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
