# A user's build leaves these out, unless it is asked for the target `benchmarks`.
add_custom_target(benchmarks)
foreach(source model_aggregation multicast_admission speed/aggregation_in_memory
               speed/bare_all_reduce speed/bare_forwarder speed/flood)
  cmake_path(GET source FILENAME benchmark)
  add_executable(${benchmark} ${source}.cpp)
  target_link_libraries(${benchmark} PRIVATE triode triode_headers)
  set_target_properties(${benchmark} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}"
    EXCLUDE_FROM_ALL $<NOT:$<BOOL:${TRIODE_TESTS}>>)
  add_dependencies(benchmarks ${benchmark})
endforeach()
