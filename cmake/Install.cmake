# What the library and the Python package look for at run time is laid out in `home` as it is in the
# build folder, partly by links. All paths are relative, so an installation can be moved.
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME whole)
set(home "${CMAKE_INSTALL_LIBDIR}/triode")
set(share "${CMAKE_INSTALL_DATADIR}/triode")
set(docs "${CMAKE_INSTALL_DATADIR}/doc/triode")
set(package "${CMAKE_INSTALL_LIBDIR}/cmake/Triode")

function(triode_path_from folder to result)
  foreach(path folder to)
    cmake_path(ABSOLUTE_PATH ${path} BASE_DIRECTORY "${CMAKE_INSTALL_PREFIX}")
  endforeach()
  cmake_path(RELATIVE_PATH to BASE_DIRECTORY "${folder}" OUTPUT_VARIABLE relative)
  set(${result} "${relative}" PARENT_SCOPE)
endfunction()

function(triode_install_link link target)
  cmake_path(GET link PARENT_PATH folder)
  triode_path_from("${folder}" "${target}" relative)
  triode_link("${relative}" "${PROJECT_BINARY_DIR}/links/${link}")
  install(FILES "${PROJECT_BINARY_DIR}/links/${link}" DESTINATION "${folder}" ${ARGN})
endfunction()

triode_path_from("${CMAKE_INSTALL_BINDIR}" "${CMAKE_INSTALL_LIBDIR}" to_library)
set_target_properties(triode_command PROPERTIES INSTALL_RPATH "$ORIGIN/${to_library}")
# For libraries that are not the system's, such as a Boost from conda-forge.
set_target_properties(triode triode_command triode_solver triode_worker PROPERTIES
  INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS triode triode_command EXPORT TriodeTargets)
install(TARGETS triode_solver DESTINATION "${CMAKE_INSTALL_LIBDIR}")

# All that a worker's host needs. It is part of the whole, and also a package of its own.
function(triode_install_worker)
  install(TARGETS triode_worker LIBRARY DESTINATION "${CMAKE_INSTALL_LIBDIR}" ${ARGN})
  triode_install_link("${home}/libtriode_worker.so" "${CMAKE_INSTALL_LIBDIR}/libtriode_worker.so" ${ARGN})
  foreach(header IN LISTS public_headers)
    cmake_path(GET header PARENT_PATH folder)
    install(FILES "${header}" DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}/triode/${folder}" ${ARGN})
  endforeach()
  install(FILES "${version_header}" DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}/triode" ${ARGN})
  install(DIRECTORY python/ DESTINATION "${home}/python" ${ARGN} PATTERN __pycache__ EXCLUDE)
  install(CODE "set(triode_python \"${home}/python\")" ${ARGN})
  install(SCRIPT cmake/InstallPythonPath.cmake ${ARGN})
endfunction()
triode_install_worker()
triode_install_worker(COMPONENT worker EXCLUDE_FROM_ALL)

install(EXPORT TriodeTargets NAMESPACE Triode:: DESTINATION "${package}")
install(FILES cmake/TriodeConfig.cmake cmake/TriodeProgram.cmake cmake/TriodeProgram.map
              "${PROJECT_BINARY_DIR}/TriodeConfigVersion.cmake" DESTINATION "${package}")

triode_install_link("${home}/triode" "${CMAKE_INSTALL_BINDIR}/triode")
triode_install_link("${home}/include/triode" "${CMAKE_INSTALL_INCLUDEDIR}/triode")
triode_install_link("${home}/TriodeProgram.map" "${package}/TriodeProgram.map")
triode_install_link("${home}/python/triode_switch.py" "${share}/mininet/triode_switch.py")
triode_install_link("${home}/starter" "${share}/examples/starter")
install(FILES "cmake/triode@.service" DESTINATION lib/systemd/system)

install(FILES "${PROJECT_BINARY_DIR}/triode.1" DESTINATION "${CMAKE_INSTALL_MANDIR}/man1")
install(FILES "${PROJECT_BINARY_DIR}/triode.bash" RENAME triode
        DESTINATION "${CMAKE_INSTALL_DATADIR}/bash-completion/completions")
install(DIRECTORY examples tools/mininet tools/wireshark DESTINATION "${share}"
        USE_SOURCE_PERMISSIONS PATTERN __pycache__ EXCLUDE REGEX "examples/CMakeLists.txt" EXCLUDE)
install(DIRECTORY docs DESTINATION "${docs}")
install(FILES README.md CHANGELOG.md CONTRIBUTING.md LICENSE DESTINATION "${docs}")
triode_install_link("${docs}/examples" "${share}/examples")

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_NAME triode)
set(CPACK_PACKAGE_CONTACT "The Triode project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "software switch with packet threads and timer threads")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
  "Triode emulates the programming model of Juniper's Trio chipset. It sums\n\
the gradients of distributed training, detects stragglers, and plans which\n\
switch aggregates what, on Linux interfaces and in simulation.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION net)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_COMPONENTS_ALL whole worker)
set(CPACK_DEBIAN_WHOLE_PACKAGE_NAME triode)
set(CPACK_DEBIAN_WHOLE_PACKAGE_DEPENDS iproute2)
set(CPACK_DEBIAN_WHOLE_PACKAGE_RECOMMENDS "ethtool, g++, graphviz, python3, python3-matplotlib")
set(CPACK_DEBIAN_WHOLE_PACKAGE_SUGGESTS "dataset-fashion-mnist, mininet, python3-torch, wireshark")
foreach(relation PROVIDES CONFLICTS REPLACES)
  set(CPACK_DEBIAN_WHOLE_PACKAGE_${relation} triode-worker)
endforeach()
set(CPACK_DEBIAN_WORKER_PACKAGE_NAME triode-worker)
set(CPACK_DEBIAN_WORKER_PACKAGE_SUGGESTS "python3, python3-torch")
set(CPACK_DEBIAN_WORKER_DESCRIPTION
  "This package has only what a worker's host needs: the worker's library, the\n\
headers and the Python package.")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA
  "${PROJECT_SOURCE_DIR}/cmake/debian/prerm" "${PROJECT_SOURCE_DIR}/cmake/debian/triggers")
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
