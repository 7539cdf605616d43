triode_room(straggler
  INCLUDES aggregation
  PUBLIC_HEADERS policy.hpp
  SOURCES
    analysis/analysis.cpp
    analysis/generation.cpp
    analysis/job_sorter.cpp
    analysis/job_tracker.cpp
    analysis/sighting.cpp
    health.cpp
    mitigation.cpp
    policy_host.cpp
    spread.cpp
    workload/generated_gradients.cpp
    workload/schedule.cpp
    workload/step_trace.cpp
    workload/training_loop.cpp
    workload/training_record.cpp)
