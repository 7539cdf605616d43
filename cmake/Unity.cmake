# triode_unify(<target>)
#
# Compiles the sources of each folder as one, which halves the time to build and to lint. So a
# private name must be unique in its folder. Clang's analyser looks into included sources only if
# the name of the whole has "UnifiedSource" in it.
function(triode_unify target)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH folder)
    string(MAKE_C_IDENTIFIER "UnifiedSource_${folder}" group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${TRIODE_UNITY} UNITY_BUILD_MODE GROUP)
  # GCC takes an included source for a header, where a private type would be a mistake.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
endfunction()
