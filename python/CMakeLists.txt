# The extension module of the Python package. scikit-build-core starts here (pyproject.toml).
cmake_minimum_required(VERSION 3.26)
project(reins_python LANGUAGES C)

option(REINS_INSTALL_MISSING "Install missing libraries from conda-forge into .deps/" ON)
option(REINS_REPLAY "Build the C program that the tests compare the package with" OFF)
set(REINS_PROGRAM OFF CACHE BOOL "" FORCE)
set(REINS_TESTS OFF CACHE BOOL "" FORCE)
set(REINS_FIELDS ON)
add_subdirectory(.. core EXCLUDE_FROM_ALL)

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
get_directory_property(warnings DIRECTORY .. COMPILE_OPTIONS)
# Python's type slots hold functions as void pointers.
add_compile_options(${warnings} -Wno-pedantic)

find_package(Python REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
if(SKBUILD_SABI_VERSION)
  set(limited_api USE_SABI ${SKBUILD_SABI_VERSION})
endif()
python_add_library(_core MODULE WITH_SOABI ${limited_api}
                   src/binding.c src/files.c src/generation.c src/module.c src/rules.c)
target_link_libraries(_core PRIVATE reins_fields)
install(DIRECTORY ../presets DESTINATION reins COMPONENT python)
install(TARGETS _core DESTINATION reins COMPONENT python)

if(LINUX)
  # Another libreins in the process must neither see this one nor take its place.
  target_link_options(_core PRIVATE LINKER:--exclude-libs,ALL)
  find_program(PATCHELF patchelf REQUIRED)
  install(CODE "set(module \"$<TARGET_FILE:_core>\")\nset(patchelf \"${PATCHELF}\")"
          SCRIPT Bundle.cmake COMPONENT python)
else()
  set_target_properties(_core PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
endif()

if(REINS_REPLAY)
  add_executable(replay ../tests/python/replay.c)
  target_link_libraries(replay PRIVATE reins_core)
endif()
