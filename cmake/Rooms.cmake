# triode_room(<name> [INCLUDES <room>...] [USES <library>...] SOURCES <file>...)
#
# Makes the current folder a part of libtriode. Its headers are reachable as "triode/<name>/..."
# only from the rooms that list it, directly or not, so the compiler enforces the layering.
function(triode_room name)
  cmake_parse_arguments(PARSE_ARGV 1 room "" "" "INCLUDES;USES;SOURCES")

  set(include_root "${PROJECT_BINARY_DIR}/include/${name}")
  file(MAKE_DIRECTORY "${include_root}/triode")
  file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}" "${include_root}/triode/${name}" SYMBOLIC)

  add_library(${name} OBJECT ${room_SOURCES})
  target_include_directories(${name} PUBLIC "${include_root}")
  target_link_libraries(${name} PUBLIC ${room_INCLUDES} PRIVATE fmt::fmt ${room_USES})

  target_link_libraries(triode PRIVATE ${name})
  target_include_directories(triode INTERFACE "${include_root}")
endfunction()
