# Runs at install time, and copies the shared utf8proc, PCRE2 and jansson beside the installed `module`.
# The copies get names of their own, or the loader would take any that the process already has.

get_filename_component(module_name "${module}" NAME)
set(package "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/reins")

function(patch file)
  execute_process(COMMAND "${patchelf}" ${ARGN} "${package}/${file}" COMMAND_ERROR_IS_FATAL ANY)
endfunction()

file(GET_RUNTIME_DEPENDENCIES MODULES "${module}" RESOLVED_DEPENDENCIES_VAR libraries
     PRE_INCLUDE_REGEXES "^lib(utf8proc|pcre2|jansson)" PRE_EXCLUDE_REGEXES ".")
foreach(library IN LISTS libraries)
  get_filename_component(name "${library}" NAME)
  string(REGEX REPLACE "^lib" "libreins-" copy "${name}")
  file(REAL_PATH "${library}" library)
  file(COPY_FILE "${library}" "${package}/${copy}")
  file(CHMOD "${package}/${copy}" PERMISSIONS OWNER_READ OWNER_WRITE GROUP_READ WORLD_READ)
  patch("${copy}" --set-soname "${copy}")
  patch("${copy}" --remove-rpath)
  patch("${module_name}" --replace-needed "${name}" "${copy}")
endforeach()
patch("${module_name}" --set-rpath "$ORIGIN")
