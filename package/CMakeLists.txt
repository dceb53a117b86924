# The libraries as others link them, and what `cmake --install` puts where.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)
set(lib "${CMAKE_INSTALL_LIBDIR}")
set(data "${CMAKE_INSTALL_DATADIR}/reins")
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# ---- Dependencies

# What set-up took from conda-forge is installed too, so that nothing needs the checkout. Sets
# `result` to where a folder of libraries will be: under `lib`, which this is relative to, or where it is.
function(installed_folder folder result)
  if(folder MATCHES "/\\.deps/([^/]+)/lib$")
    set(folder "reins/${CMAKE_MATCH_1}")
    set_property(DIRECTORY APPEND PROPERTY environments ${CMAKE_MATCH_1})
  endif()
  set(${result} "${folder}" PARENT_SCOPE)
endfunction()

# For these deps:: targets, sets `rpath` for a file from which `lib` is at `way`, and `files` and
# `flags` for linking them through CMake and pkg-config.
function(describe_dependencies way)
  set(origin "$ORIGIN")
  if(APPLE)
    set(origin "@loader_path")
  endif()
  foreach(name IN LISTS ARGN)
    get_target_property(linked deps::${name} INTERFACE_LINK_LIBRARIES)
    list(GET linked 0 path)
    get_filename_component(folder "${path}" DIRECTORY)
    get_filename_component(file "${path}" NAME)
    installed_folder("${folder}" place)
    if(IS_ABSOLUTE "${place}")
      list(APPEND own_files "${path}")
      if(NOT place IN_LIST CMAKE_C_IMPLICIT_LINK_DIRECTORIES)
        list(APPEND own_rpath "${place}")
        list(APPEND own_flags "-L\"${place}\"" "-Wl,-rpath,\"${place}\"")
      endif()
    else()
      list(APPEND own_files "$<INSTALL_PREFIX>/${lib}/${place}/${file}")
      list(APPEND own_rpath "${origin}/${way}${place}")
      list(APPEND own_flags "-L\${libdir}/${place}" "-Wl,-rpath,\${libdir}/${place}")
    endif()
    list(APPEND own_flags -l${name})
  endforeach()
  list(REMOVE_DUPLICATES own_rpath)
  list(REMOVE_DUPLICATES own_flags)
  list(JOIN own_flags " " own_flags)
  set(rpath "${own_rpath}" PARENT_SCOPE)
  set(files "${own_files}" PARENT_SCOPE)
  set(flags "${own_flags}" PARENT_SCOPE)
endfunction()

# ---- Libraries

# Installs `target` as lib`name`, which needs the deps:: targets that follow if it is static.
function(install_library target name export_name)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} EXPORT_NAME ${export_name})
  target_include_directories(${target} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                                 $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  describe_dependencies("" ${ARGN})
  foreach(dependency file IN ZIP_LISTS ARGN files)
    target_link_libraries(${target} INTERFACE $<BUILD_INTERFACE:deps::${dependency}>
                                              "$<INSTALL_INTERFACE:${file}>")
  endforeach()
  install(TARGETS ${target} EXPORT reins)
endfunction()

# An archive has no hidden symbols, so its objects are joined into one, in which those become local.
function(add_sealed_library target objects)
  set(sealed "${CMAKE_CURRENT_BINARY_DIR}/${target}.o")
  if(NOT APPLE) # whose linker does this unasked
    set(localise COMMAND "${CMAKE_OBJCOPY}" --localize-hidden "${sealed}")
  endif()
  add_custom_command(OUTPUT "${sealed}"
                     COMMAND "${CMAKE_LINKER}" -r -o "${sealed}" $<TARGET_OBJECTS:${objects}>
                     ${localise}
                     DEPENDS ${objects} $<TARGET_OBJECTS:${objects}>
                     COMMAND_EXPAND_LISTS VERBATIM)
  add_library(${target} STATIC "${sealed}")
  set_target_properties(${target} PROPERTIES LINKER_LANGUAGE C)
endfunction()

function(install_pkg_config name)
  describe_dependencies("" ${ARGN})
  file(RELATIVE_PATH to_prefix "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig" "${CMAKE_INSTALL_PREFIX}")
  string(REGEX REPLACE "/$" "" to_prefix "${to_prefix}")
  configure_file(${name}.pc.in ${name}.pc @ONLY)
  install(FILES "${CMAKE_CURRENT_BINARY_DIR}/${name}.pc" DESTINATION "${lib}/pkgconfig")
  install(FILES "${PROJECT_SOURCE_DIR}/include/${name}.h" TYPE INCLUDE)
endfunction()

# In the build folder, CMake pads the rpath of a file that it is to install with empty entries, and
# those stand for the current folder. So what is installed is linked a second time, with `rpath`.
function(link_for_install target)
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/linked")
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME reins RUNTIME_OUTPUT_DIRECTORY "${folder}" LIBRARY_OUTPUT_DIRECTORY "${folder}"
    BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "${rpath}")
endfunction()

# Functions are only ever added, so the soname stays.
foreach(target reins_shared reins_shared_installed)
  add_library(${target} SHARED $<TARGET_OBJECTS:reins_objects>)
  target_link_libraries(${target} PRIVATE deps::utf8proc deps::pcre2-8 m)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME reins VERSION ${PROJECT_VERSION} SOVERSION 0)
endforeach()
target_include_directories(reins_shared INTERFACE ${PROJECT_SOURCE_DIR}/include)
describe_dependencies("" utf8proc pcre2-8)
link_for_install(reins_shared_installed)
install_library(reins_shared_installed reins reins)

add_sealed_library(reins_static reins_objects)
install_library(reins_static reins static utf8proc pcre2-8)
target_link_libraries(reins_static INTERFACE m)
install_pkg_config(reins utf8proc pcre2-8)

if(REINS_PROGRAM)
  add_sealed_library(reins_llama_sampler reins_llama_objects)
  install_library(reins_llama_sampler reins-llama llama utf8proc)
  install_pkg_config(reins-llama utf8proc)
endif()

install(EXPORT reins NAMESPACE reins:: FILE reins-config.cmake DESTINATION "${lib}/cmake/reins")
write_basic_package_version_file(reins-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES "${CMAKE_CURRENT_BINARY_DIR}/reins-config-version.cmake"
        DESTINATION "${lib}/cmake/reins")
install(FILES "${PROJECT_SOURCE_DIR}/LICENSE" TYPE DOC)

# ---- The program

if(REINS_PROGRAM)
  file(RELATIVE_PATH way "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")
  list(REMOVE_ITEM needed_libraries cmocka)
  describe_dependencies("${way}/" llama ${needed_libraries})
  add_executable(reins_installed)
  target_link_libraries(reins_installed PRIVATE reins_cli)
  link_for_install(reins_installed)
  install(TARGETS reins_installed)
  install(FILES haproxy.cfg DESTINATION "${data}")
  install(DIRECTORY "${PROJECT_SOURCE_DIR}/presets" DESTINATION "${data}")

  # Installs what the program prints for the arguments after `folder`.
  function(install_printed name folder)
    add_custom_command(OUTPUT printed/${name} COMMAND reins ${ARGN} > printed/${name}.part
                       COMMAND "${CMAKE_COMMAND}" -E rename printed/${name}.part printed/${name}
                       DEPENDS reins COMMENT "" VERBATIM)
    target_sources(printed PRIVATE printed/${name})
    install(FILES "${CMAKE_CURRENT_BINARY_DIR}/printed/${name}" DESTINATION "${folder}")
  endfunction()
  if(NOT CMAKE_CROSSCOMPILING)
    file(MAKE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/printed")
    add_custom_target(printed ALL)
    install_printed(reins.1 "${CMAKE_INSTALL_MANDIR}/man1" man)
    install_printed(reins "${CMAKE_INSTALL_DATADIR}/bash-completion/completions" completion bash)
    install_printed(_reins "${CMAKE_INSTALL_DATADIR}/zsh/site-functions" completion zsh)
    install_printed(reins.fish "${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d" completion fish)
  endif()
endif()

get_directory_property(environments environments)
list(REMOVE_DUPLICATES environments)
foreach(name IN LISTS environments)
  # All of them, since some load others as they run.
  file(GLOB shared_libraries "${deps_dir}/${name}/lib/*${CMAKE_SHARED_LIBRARY_SUFFIX}*")
  install(FILES ${shared_libraries} DESTINATION "${lib}/reins/${name}")
endforeach()
