triode_room(straggler
  INCLUDES aggregation
  SOURCES
    analysis/analysis.cpp
    analysis/generation.cpp
    analysis/job_tracker.cpp
    analysis/sighting.cpp
    generated_gradients.cpp
    health.cpp
    mitigation.cpp
    spread.cpp
    training_loop.cpp)
