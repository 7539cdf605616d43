# Users see only the public headers. Our own code sees the whole tree, through this target, and
# CheckIncludes.cmake holds each folder to its part of it.
function(triode_link original link)
  cmake_path(GET link PARENT_PATH folder)
  file(MAKE_DIRECTORY "${folder}")
  file(CREATE_LINK "${original}" "${link}" SYMBOLIC)
endfunction()

add_library(triode_headers INTERFACE)
target_include_directories(triode_headers INTERFACE
  "${PROJECT_BINARY_DIR}/internal" "${PROJECT_BINARY_DIR}/include")
target_link_libraries(triode_headers INTERFACE Boost::headers fmt::fmt)

# triode_sources(<target> <name> <source>...)
#
# Compiles the sources as one file. Most of a build's time goes to templates that every source
# instantiates, and this does so once. So a private name must be unique among them. Clang's analyser
# looks into included sources only if the name of the whole has "UnifiedSource" in it. Sets
# `compiled` to what the compiler is given.
function(triode_sources target name)
  set(compiled ${ARGN})
  if(TRIODE_UNITY AND ARGN)
    string(MAKE_C_IDENTIFIER "UnifiedSource_${name}" name)
    set(compiled "${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp")
    list(TRANSFORM ARGN REPLACE "(.+)" "#include \"\\1\"\n")
    string(JOIN "" text ${ARGN})
    file(GENERATE OUTPUT "${compiled}" CONTENT "${text}")
  endif()
  target_sources(${target} PRIVATE ${compiled})
  # GCC takes an included source for a header, where a private type would be a mistake.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
  set(compiled ${compiled} PARENT_SCOPE)
endfunction()

function(triode_cold_sources target name)
  triode_sources(${target} ${name} ${ARGN})
  set_source_files_properties(${compiled} PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O1>)
endfunction()

# triode_folder(<name> [INCLUDES <name>...] [SUBFOLDERS <folder>...] [COLD <folder>...]
#               [USES <library>...] [PUBLIC_HEADERS <file>...])
#
# Makes the target triode_<name>, a part of libtriode, from every source in the SUBFOLDERS. They
# are listed from the lowest layer up, and "." is the folder itself. Each may include those before
# it, the targets that INCLUDES names, and whatever those may include. No packet passes through
# the COLD ones, so they are optimised less, which is quicker to build. Users get the
# PUBLIC_HEADERS.
function(triode_folder name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "INCLUDES;SUBFOLDERS;COLD;USES;PUBLIC_HEADERS")
  cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME top)
  triode_link("${CMAKE_CURRENT_SOURCE_DIR}" "${PROJECT_BINARY_DIR}/internal/triode/${top}")
  foreach(header IN LISTS arg_PUBLIC_HEADERS)
    set_property(GLOBAL APPEND PROPERTY triode_public_headers "${top}/${header}")
    triode_link("${CMAKE_CURRENT_SOURCE_DIR}/${header}"
                "${PROJECT_BINARY_DIR}/include/triode/${top}/${header}")
  endforeach()

  set(target triode_${name})
  add_library(${target} OBJECT)
  target_link_libraries(${target} PRIVATE triode_headers ${arg_USES})
  target_link_libraries(triode PRIVATE ${target})

  set(needed ${target})
  foreach(lower IN LISTS arg_INCLUDES)
    get_property(its_folders TARGET triode_${lower} PROPERTY TRIODE_FOLDERS)
    get_property(its_needs TARGET triode_${lower} PROPERTY TRIODE_NEEDS)
    list(APPEND allowed ${its_folders})
    list(APPEND needed ${its_needs})
  endforeach()

  foreach(subfolder IN LISTS arg_SUBFOLDERS)
    string(REGEX REPLACE "/\\.$" "" folder "${top}/${subfolder}")
    list(APPEND allowed ${folder})
    list(REMOVE_DUPLICATES allowed)
    set(path "${PROJECT_SOURCE_DIR}/${folder}")
    file(GLOB files CONFIGURE_DEPENDS "${path}/*.h" "${path}/*.[ch]pp")
    set_property(GLOBAL APPEND PROPERTY triode_files ${files})

    string(MAKE_C_IDENTIFIER "${folder}" stamp)
    set(check "${PROJECT_SOURCE_DIR}/cmake/CheckIncludes.cmake")
    add_custom_command(OUTPUT ${stamp}.checked DEPENDS ${files} "${check}" VERBATIM
      COMMENT "Checking the includes of ${folder}"
      COMMAND "${CMAKE_COMMAND}" "-DFOLDER=${path}" "-DALLOWED=${allowed}" -P "${check}"
      COMMAND "${CMAKE_COMMAND}" -E touch ${stamp}.checked)
    target_sources(${target} PRIVATE ${stamp}.checked)

    list(FILTER files INCLUDE REGEX "\\.cpp$")
    if(TRIODE_UNITY STREQUAL "subfolder" AND subfolder IN_LIST arg_COLD)
      triode_cold_sources(${target} ${folder} ${files})
    elseif(TRIODE_UNITY STREQUAL "subfolder")
      triode_sources(${target} ${folder} ${files})
    elseif(subfolder IN_LIST arg_COLD)
      list(APPEND cold ${files})
    else()
      list(APPEND hot ${files})
    endif()
  endforeach()
  triode_cold_sources(${target} ${name}_cold ${cold})  # first, as it is mostly the longer
  triode_sources(${target} ${name} ${hot})
  list(REMOVE_DUPLICATES needed)
  set_target_properties(${target} PROPERTIES TRIODE_FOLDERS "${allowed}" TRIODE_NEEDS "${needed}")
endfunction()

# Links the target with one folder and those below it, and not with all of libtriode.
function(triode_link_folder target name)
  get_property(needed TARGET triode_${name} PROPERTY TRIODE_NEEDS)
  target_link_libraries(${target} PRIVATE triode_headers ${needed})
endfunction()

# Gives libtriode its version, and a digest of the sources of all folders.
function(triode_digest_sources)
  get_property(files GLOBAL PROPERTY triode_files)
  list(JOIN files "\n" lines)
  set(list "${PROJECT_BINARY_DIR}/sources.txt")
  file(GENERATE OUTPUT "${list}" CONTENT "${lines}\n")
  add_custom_command(OUTPUT version.cpp DEPENDS ${files} "${list}" VERBATIM
    COMMAND "${CMAKE_COMMAND}" "-DLIST=${list}" -DOUTPUT=version.cpp "-DVERSION=${PROJECT_VERSION}"
            -P "${PROJECT_SOURCE_DIR}/cmake/SourceDigest.cmake")
  # As a source of libtriode itself, it would make all that uses the library wait for every folder.
  add_library(triode_version OBJECT version.cpp)
  target_link_libraries(triode_version PRIVATE triode_headers)
  target_link_libraries(triode PRIVATE triode_version)
endfunction()
