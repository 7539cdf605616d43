# Run while installing. If the prefix's own Python, or else the system's, looks for packages under
# the prefix, this puts a .pth file there that leads to `triode_python`.
cmake_path(ABSOLUTE_PATH CMAKE_INSTALL_PREFIX NORMALIZE OUTPUT_VARIABLE prefix)
cmake_path(ABSOLUTE_PATH triode_python BASE_DIRECTORY "${prefix}")
cmake_path(APPEND prefix lib OUTPUT_VARIABLE libraries)

foreach(python "${prefix}/bin/python3" /usr/bin/python3)
  execute_process(OUTPUT_VARIABLE sites OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET
    COMMAND "${python}" -I -c "import site; print(*site.getsitepackages(), site.getusersitepackages(), sep=chr(59))")
  foreach(site IN LISTS sites)
    cmake_path(IS_PREFIX libraries "${site}" NORMALIZE is_within)
    if(is_within)
      cmake_path(RELATIVE_PATH triode_python BASE_DIRECTORY "${site}" OUTPUT_VARIABLE relative)
      message(STATUS "Installing: $ENV{DESTDIR}${site}/triode.pth")
      file(WRITE "$ENV{DESTDIR}${site}/triode.pth" "${relative}\n")
      list(APPEND CMAKE_INSTALL_MANIFEST_FILES "${site}/triode.pth")
      return()
    endif()
  endforeach()
endforeach()
message(STATUS "For Python, put ${triode_python} in PYTHONPATH")
