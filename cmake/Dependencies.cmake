# Finds cargo, and defines deps::llama and a target deps::NAME for each library of Libraries.cmake,
# as far as the enabled parts need them. They link by full path, from which CMake derives the
# rpaths. No search is cached, so a change to LLAMA_DIR or to the system shows at the next configure.

option(REINS_INSTALL_MISSING "Install missing libraries from conda-forge into .deps/" OFF)
set(LLAMA_DIR "" CACHE STRING "llama.cpp: an install prefix, or a built source tree")

set(deps_dir "${PROJECT_SOURCE_DIR}/.deps")
set(REINS_DEFAULT_MODEL "${deps_dir}/models/default.gguf")

# CMake takes the prefix it runs from for part of the system, and conda-forge's has libraries.
list(REMOVE_ITEM CMAKE_SYSTEM_PREFIX_PATH "${deps_dir}/cmake")

# Calls find_path, find_library or find_program. Their own NO_CACHE needs CMake 3.21.
function(find_uncached kind result)
  unset(uncached CACHE)
  cmake_language(CALL find_${kind} uncached ${ARGN})
  set(${result} "${uncached}" PARENT_SCOPE)
  unset(uncached CACHE)
endfunction()

# Sets `ready` if .deps/<name> is a whole environment. Pass the conda-forge packages it should hold.
function(conda_environment name ready)
  set(status 0)
  if(REINS_INSTALL_MISSING)
    execute_process(COMMAND sh "${PROJECT_SOURCE_DIR}/setup/conda.sh" ${name} ${ARGN}
                    RESULT_VARIABLE status)
  endif()
  if(status EQUAL 0 AND EXISTS "${deps_dir}/${name}/reins-stamp")
    set(${ready} TRUE PARENT_SCOPE)
  else()
    set(${ready} FALSE PARENT_SCOPE)
  endif()
endfunction()

if(REINS_PROGRAM)
  include(${CMAKE_CURRENT_LIST_DIR}/Llama.cmake)
  include(${CMAKE_CURRENT_LIST_DIR}/Rust.cmake)
endif()
include(${CMAKE_CURRENT_LIST_DIR}/Libraries.cmake)

# Reported together, so that one round of installing is enough.
if(libraries_advice OR llama_advice OR rust_advice)
  message(FATAL_ERROR " Reins needs libraries that are not installed.\n"
          "${libraries_advice}${llama_advice}${rust_advice}"
          " Or put micromamba, mamba or conda on the PATH, and `make` installs them into .deps/\n"
          " without root.")
endif()
