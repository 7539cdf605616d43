triode_room(planning
  INCLUDES aggregation
  USES ${CMAKE_DL_LIBS}
  SOURCES
    model/forecast.cpp
    model/model.cpp
    model/tree.cpp
    model/windows.cpp
    multicast/admission.cpp
    multicast/cheapest_tree.cpp
    multicast/grower.cpp
    multicast/reconfiguration.cpp
    multicast/result_trees.cpp
    multicast/sessions.cpp
    planner.cpp
    roles/baselines.cpp
    roles/dina.cpp
    roles/formulation.cpp
    roles/modes.cpp
    roles/nearest.cpp
    roles/packing.cpp
    roles/search.cpp
    solver/linear_program.cpp)

add_library(triode_solver MODULE solver/coin.cpp)
target_include_directories(triode_solver PRIVATE "${PROJECT_BINARY_DIR}/rooms/aggregation")
target_link_libraries(triode_solver PRIVATE PkgConfig::cbc)
set_target_properties(triode_solver PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
add_dependencies(triode triode_solver)
