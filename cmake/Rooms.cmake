# Users see only the public headers. The command and the tests see them all, through this target.
add_library(triode_internal INTERFACE)
target_link_libraries(triode_internal INTERFACE triode)

# triode_room(<name> [INCLUDES <room>...] [USES <library>...] [PUBLIC_HEADERS <file>...]
#             [SUPPORT_HEADERS <file>...] SOURCES <file>...)
#
# Makes the current folder a part of libtriode. Its headers are reachable as "triode/<name>/..."
# only from the rooms that list it, directly or not, so the compiler enforces the layering.
# Support headers are internal, but users get them too, because public ones include them.
function(triode_room name)
  cmake_parse_arguments(PARSE_ARGV 1 room "" "" "INCLUDES;USES;PUBLIC_HEADERS;SUPPORT_HEADERS;SOURCES")

  set(include_root "${PROJECT_BINARY_DIR}/rooms/${name}")
  triode_link("${CMAKE_CURRENT_SOURCE_DIR}" "${include_root}/triode/${name}")
  foreach(header IN LISTS room_PUBLIC_HEADERS room_SUPPORT_HEADERS)
    set_property(GLOBAL APPEND PROPERTY triode_shipped_headers "${CMAKE_CURRENT_SOURCE_DIR}/${header}")
    set_property(GLOBAL APPEND PROPERTY triode_shipped_names "${name}/${header}")
    triode_link("${CMAKE_CURRENT_SOURCE_DIR}/${header}"
                "${PROJECT_BINARY_DIR}/include/triode/${name}/${header}")
  endforeach()

  file(GLOB_RECURSE headers *.h *.hpp)
  list(TRANSFORM room_SOURCES PREPEND "${CMAKE_CURRENT_SOURCE_DIR}/" OUTPUT_VARIABLE sources)
  set_property(GLOBAL APPEND PROPERTY triode_sources ${headers} ${sources})

  list(TRANSFORM room_INCLUDES PREPEND triode_)
  add_library(triode_${name} OBJECT ${room_SOURCES})
  triode_unify(triode_${name})
  target_include_directories(triode_${name} PUBLIC "${include_root}")
  target_link_libraries(triode_${name} PUBLIC ${room_INCLUDES} PRIVATE fmt::fmt ${room_USES})

  target_link_libraries(triode PRIVATE triode_${name})
  target_include_directories(triode_internal INTERFACE "${include_root}")
endfunction()

# Gives the target a header with the version, and a digest of all rooms so far.
function(triode_digest_sources target header)
  get_property(files GLOBAL PROPERTY triode_sources)
  list(JOIN files "\n" lines)
  set(list "${CMAKE_CURRENT_BINARY_DIR}/sources.txt")
  file(GENERATE OUTPUT "${list}" CONTENT "${lines}\n")
  add_custom_command(OUTPUT "${header}" DEPENDS ${files} "${list}" VERBATIM
    COMMAND "${CMAKE_COMMAND}" "-DLIST=${list}" "-DOUTPUT=${header}" "-DVERSION=${PROJECT_VERSION}"
            -P "${PROJECT_SOURCE_DIR}/cmake/SourceDigest.cmake")
  target_sources(${target} PRIVATE "${header}")
endfunction()

function(triode_link original link)
  cmake_path(GET link PARENT_PATH folder)
  file(MAKE_DIRECTORY "${folder}")
  file(CREATE_LINK "${original}" "${link}" SYMBOLIC)
endfunction()
