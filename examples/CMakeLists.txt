add_executable(average_example average.cpp)
target_link_libraries(average_example PRIVATE Triode::triode)
set_target_properties(average_example PROPERTIES OUTPUT_NAME average)

foreach(program census fastest_k heartbeat heavy_hitters rate_guard router spread_timeout)
  triode_program(${program} ${program}.cpp)
endforeach()
