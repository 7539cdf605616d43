triode_room(aggregation
  INCLUDES chip
  USES Threads::Threads
  PUBLIC_HEADERS wire/rank_set.hpp worker/c_api.h worker/reduction.hpp worker/worker.hpp
  SOURCES
    roles/aggregate.cpp
    roles/copier.cpp
    roles/courier.cpp
    roles/fanout.cpp
    roles/handover.cpp
    roles/inquest.cpp
    roles/job.cpp
    roles/membership.cpp
    roles/partial.cpp
    roles/root.cpp
    roles/slot.cpp
    wire/control.cpp
    wire/message.cpp
    wire/rank_set.cpp
    worker/c_api.cpp
    worker/calls.cpp
    worker/catch_up.cpp
    worker/core.cpp
    worker/driver.cpp
    worker/exchange.cpp
    worker/failures.cpp
    worker/joiner.cpp
    worker/path_probe.cpp
    worker/reduction.cpp
    worker/tensor.cpp
    worker/udp_link.cpp
    worker/worker.cpp)
