# find_package(Triode) gives Triode::triode and triode_program().
if(NOT TARGET Triode::triode)
  include("${CMAKE_CURRENT_LIST_DIR}/TriodeTargets.cmake")
endif()
include("${CMAKE_CURRENT_LIST_DIR}/TriodeProgram.cmake")
