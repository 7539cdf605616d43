# triode_program(<name> <source>...)
#
# Builds <name>.so, for `triode run --program`. node/loader/compiler.cpp gives the flags' reasons.
function(triode_program name)
  add_library(${name} MODULE ${ARGN})
  target_link_libraries(${name} PRIVATE Triode::triode)
  target_compile_options(${name} PRIVATE $<$<CONFIG:>:-O2 -g> -fstack-clash-protection)
  target_link_options(${name} PRIVATE
    LINKER:--no-undefined "LINKER:--version-script=${CMAKE_CURRENT_FUNCTION_LIST_DIR}/TriodeProgram.map")
  set_target_properties(${name} PROPERTIES PREFIX "" CXX_VISIBILITY_PRESET hidden)
endfunction()
