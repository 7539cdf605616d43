triode_folder(planning
  INCLUDES aggregation
  SUBFOLDERS solver topology model roles multicast . graph_files
  COLD graph_files
  USES pugixml::pugixml ${CMAKE_DL_LIBS})

add_library(triode_solver MODULE solver/coin/coin.cpp)
target_link_libraries(triode_solver PRIVATE triode_headers PkgConfig::cbc)
set_target_properties(triode_solver PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
add_dependencies(triode triode_solver)
