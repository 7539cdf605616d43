# What users' programs are built with: the headers' version, and a package for find_package().
get_property(public_headers GLOBAL PROPERTY triode_public_headers)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${public_headers})
set(digests "")
foreach(header IN LISTS public_headers)
  file(SHA256 "${PROJECT_SOURCE_DIR}/${header}" digest)
  string(APPEND digests "${digest}")
endforeach()
string(SHA256 headers_digest "${digests}")
string(SUBSTRING "${headers_digest}" 0 12 headers_digest)

set(version_header "${PROJECT_BINARY_DIR}/include/triode/interface_version.hpp")
configure_file(cmake/interface_version.hpp.in "${version_header}" @ONLY)

export(TARGETS triode triode_command NAMESPACE Triode:: FILE "${PROJECT_BINARY_DIR}/TriodeTargets.cmake")
include(CMakePackageConfigHelpers)
write_basic_package_version_file("${PROJECT_BINARY_DIR}/TriodeConfigVersion.cmake"
  COMPATIBILITY AnyNewerVersion)
configure_file(cmake/TriodeConfig.cmake "${PROJECT_BINARY_DIR}" COPYONLY)
configure_file(cmake/TriodeProgram.cmake "${PROJECT_BINARY_DIR}" COPYONLY)
configure_file(cmake/TriodeProgram.map "${PROJECT_BINARY_DIR}" COPYONLY)
include(cmake/TriodeProgram.cmake)
