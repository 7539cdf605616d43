triode_room(fibre_planning
  INCLUDES photonics planning
  SOURCES
    allocation.cpp
    fibre_planner.cpp
    stage_graph.cpp)
