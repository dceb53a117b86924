# Usage: cmake -DROOT=FOLDER -DFILES=PATH;... -DOUTPUT=FILE -P embed.cmake
# Writes the C source behind embedded.h. The paths are relative to ROOT.

set(arrays "")
set(rows "")
set(index 0)
foreach(path IN LISTS FILES)
  if(NOT path MATCHES "^[A-Za-z0-9_./-]+$")
    message(FATAL_ERROR "${path} becomes part of a URL: name it with letters, digits, _ and -")
  endif()
  file(READ "${ROOT}/${path}" hex HEX)
  string(REGEX REPLACE "(..)" "0x\\1," bytes "${hex}")
  string(REPLACE "0x0a," "0x0a,\n" bytes "${bytes}")
  string(REGEX REPLACE "^web/" "" name "${path}")
  string(APPEND arrays "static const unsigned char file_${index}[] = {\n${bytes}0};\n")
  string(APPEND rows "{\"${name}\", {(const char *)file_${index}, sizeof file_${index} - 1}},\n")
  math(EXPR index "${index} + 1")
endforeach()
file(WRITE "${OUTPUT}" "#include \"server/embedded.h\"\n${arrays}"
                       "const embedded_file embedded_files[] = {\n${rows}{0}};\n")
