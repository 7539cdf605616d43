add_executable(average_example average.cpp)
target_link_libraries(average_example PRIVATE Triode::triode)
set_target_properties(average_example PROPERTIES OUTPUT_NAME average)

add_executable(average_in_c average.c)
target_link_libraries(average_in_c PRIVATE Triode::triode)
set_target_properties(average_in_c PROPERTIES OUTPUT_NAME average-c)

add_executable(share_in_c share.c)
target_link_libraries(share_in_c PRIVATE Triode::triode)
set_target_properties(share_in_c PROPERTIES OUTPUT_NAME share-c)

foreach(program census fastest_k heartbeat heavy_hitters rate_guard router spread_timeout
                table_switch)
  triode_program(${program} ${program}.cpp)
endforeach()

# Scenarios build these two on demand. They are here so that the tests and the linters see them.
if(TRIODE_TESTS)
  triode_program(starter starter/starter.cpp)
  triode_program(switchml switchml/switchml.cpp)
endif()
