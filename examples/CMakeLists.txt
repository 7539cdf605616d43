add_executable(average_example average.cpp)
target_link_libraries(average_example PRIVATE Triode::triode)
set_target_properties(average_example PROPERTIES OUTPUT_NAME average)

foreach(program census heartbeat heavy_hitters rate_guard router)
  triode_program(${program} ${program}.cpp)
endforeach()
