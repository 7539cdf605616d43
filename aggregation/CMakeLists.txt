triode_folder(aggregation_worker
  INCLUDES host
  SUBFOLDERS wire worker
  USES Threads::Threads
  PUBLIC_HEADERS wire/rank_set.hpp worker/c_api.h worker/reduction.hpp worker/ticket.hpp
                 worker/worker.hpp)
triode_folder(aggregation INCLUDES chip aggregation_worker SUBFOLDERS roles)

# What a worker links with, and the Python package loads, so that it holds nothing of the switch.
add_library(triode_worker SHARED)
triode_link_folder(triode_worker aggregation_worker)
target_link_options(triode_worker PRIVATE LINKER:--no-undefined LINKER:--as-needed)
set_target_properties(triode_worker PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
