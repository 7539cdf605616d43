# Run as a script: fails if a source in FOLDER includes a header from outside the ALLOWED folders.
cmake_minimum_required(VERSION 3.25)
file(GLOB files "${FOLDER}/*.h" "${FOLDER}/*.[ch]pp")
foreach(file IN LISTS files)
  file(STRINGS "${file}" lines REGEX "^ *# *include *(\"|<triode/)")
  foreach(line IN LISTS lines)
    string(REGEX REPLACE "^[^\"<]*.([^\">]*).*" "\\1" header "${line}")
    string(REGEX REPLACE "^triode/(.*)/[^/]*$" "\\1" folder "${header}")
    if(NOT folder IN_LIST ALLOWED AND NOT header STREQUAL "triode/interface_version.hpp")
      message(SEND_ERROR "${file} includes ${header}, which is in no layer below it. Move the "
                         "code down, or declare an interface; see docs/architecture.md.")
    endif()
  endforeach()
endforeach()
