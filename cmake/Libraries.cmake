# The plain C libraries: the system's where it has them, else conda-forge's in .deps/libraries.
# Sets `libraries_advice` if one that is needed can't be had.

set(libraries utf8proc pcre2-8 jansson cmocka curl crypto microhttpd edit xxhash)
set(columns            header        conda         debian               fedora              brew)
set(library_utf8proc   utf8proc.h    libutf8proc   libutf8proc-dev      utf8proc-devel      utf8proc)
set(library_pcre2-8    pcre2.h       pcre2         libpcre2-dev         pcre2-devel         pcre2)
set(library_jansson    jansson.h     jansson       libjansson-dev       jansson-devel       jansson)
set(library_cmocka     cmocka.h      cmocka        libcmocka-dev        libcmocka-devel     cmocka)
set(library_curl       curl/curl.h   libcurl       libcurl4-openssl-dev libcurl-devel       curl)
set(library_crypto     openssl/evp.h openssl       libssl-dev           openssl-devel       openssl)
set(library_microhttpd microhttpd.h  libmicrohttpd libmicrohttpd-dev    libmicrohttpd-devel libmicrohttpd)
set(library_edit       histedit.h    libedit       libedit-dev          libedit-devel       libedit)
set(library_xxhash     xxhash.h      xxhash        libxxhash-dev        xxhash-devel        xxhash)

set(needed_libraries utf8proc pcre2-8)
if(REINS_FIELDS)
  list(APPEND needed_libraries jansson)
endif()
if(REINS_TESTS)
  list(APPEND needed_libraries jansson cmocka)
endif()
if(REINS_PROGRAM)
  list(APPEND needed_libraries jansson curl crypto microhttpd edit xxhash)
endif()

# One column of the table above, for the libraries named after `result`.
function(library_column column result)
  list(FIND columns ${column} index)
  set(cells "")
  foreach(name IN LISTS ARGN)
    list(GET library_${name} ${index} cell)
    list(APPEND cells ${cell})
  endforeach()
  set(${result} ${cells} PARENT_SCOPE)
endfunction()

# Points deps::<name> at each library in `names` that these search options find. Sets `absent` to
# the others, and `lacking` to those of them that are needed.
function(import_libraries names)
  set(absent "")
  set(lacking "")
  foreach(name IN LISTS names)
    library_column(header header ${name})
    find_uncached(path include_dir ${header} ${ARGN} PATH_SUFFIXES include)
    find_uncached(library file ${name} ${ARGN} PATH_SUFFIXES lib)
    if(include_dir AND file)
      if(NOT TARGET deps::${name})
        add_library(deps::${name} INTERFACE IMPORTED)
      endif()
      set_target_properties(deps::${name} PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "${include_dir}"
                                                     INTERFACE_LINK_LIBRARIES "${file}")
    elseif(NOT TARGET deps::${name})
      list(APPEND absent ${name})
      if(name IN_LIST needed_libraries)
        list(APPEND lacking ${name})
      endif()
    endif()
  endforeach()
  set(absent "${absent}" PARENT_SCOPE)
  set(lacking "${lacking}" PARENT_SCOPE)
endfunction()

import_libraries("${libraries}")
if(lacking)
  # All that are absent, needed or not, so that every build folder asks for the same environment.
  library_column(conda packages ${absent})
  conda_environment(libraries ready ${packages})
  if(ready)
    import_libraries("${absent}" NO_DEFAULT_PATH PATHS "${deps_dir}/libraries")
  endif()
endif()

# libllama's folder is on the rpath, so a library there is the one that would be loaded, and must be
# the one linked. conda-forge's llama.cpp brings its own libcurl.
if(REINS_LLAMA_LIB_DIR)
  get_filename_component(llama_prefix "${REINS_LLAMA_LIB_DIR}" DIRECTORY)
  import_libraries("${libraries}" NO_DEFAULT_PATH PATHS "${llama_prefix}")
endif()

# conda-forge's libcurl brings its own libcrypto, and doesn't link with an older one.
function(take_crypto_from_beside_curl)
  get_target_property(include_dir deps::curl INTERFACE_INCLUDE_DIRECTORIES)
  get_filename_component(prefix "${include_dir}" DIRECTORY)
  import_libraries(crypto NO_DEFAULT_PATH PATHS "${prefix}")
endfunction()
if(TARGET deps::curl)
  take_crypto_from_beside_curl()
endif()

if(lacking)
  foreach(system debian fedora brew)
    library_column(${system} packages ${lacking})
    list(JOIN packages " " ${system}_packages)
  endforeach()
  string(CONCAT libraries_advice
         "   Debian, Ubuntu: apt install ${debian_packages}\n"
         "   Fedora:         dnf install ${fedora_packages}\n"
         "   macOS:          brew install ${brew_packages}\n")
endif()
