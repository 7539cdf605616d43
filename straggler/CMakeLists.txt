triode_room(straggler
  INCLUDES aggregation
  SOURCES generated_gradients.cpp health.cpp mitigation.cpp spread.cpp training_loop.cpp)
