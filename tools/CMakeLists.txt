triode_link("${CMAKE_CURRENT_SOURCE_DIR}" "${PROJECT_BINARY_DIR}/internal/triode/tools")
add_executable(triode_command)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS cli/*.cpp)
triode_sources(triode_command cli ${sources})
target_link_libraries(triode_command PRIVATE triode triode_headers CLI11::CLI11)
# It only reads arguments and prints, so optimising it would gain nothing for the time it takes.
target_compile_options(triode_command PRIVATE -O0)
set_target_properties(triode_command PROPERTIES
  OUTPUT_NAME triode
  EXPORT_NAME command
  RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
add_custom_command(TARGET triode_command POST_BUILD VERBATIM
  COMMAND triode_command --write-reference "${PROJECT_BINARY_DIR}"
  BYPRODUCTS "${PROJECT_BINARY_DIR}/triode.1" "${PROJECT_BINARY_DIR}/triode.bash")
