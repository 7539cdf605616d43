find_package(doctest REQUIRED)
find_package(rapidcheck REQUIRED)

add_executable(unit_tests
  main.cpp
  aggregation/full_format_test.cpp
  aggregation/handover_test.cpp
  aggregation/partial_test.cpp
  aggregation/path_probe_test.cpp
  aggregation/plain_format_test.cpp
  aggregation/promises_test.cpp
  aggregation/worker_test.cpp
  chip/chip_test.cpp
  chip/programs_test.cpp
  emu_core/clock_test.cpp
  emu_core/files_test.cpp
  emu_core/memory_test.cpp
  emu_core/net_test.cpp
  emu_core/network_test.cpp
  packet_threads/faults_test.cpp
  packet_threads/packet_test.cpp
  packet_threads/threads_test.cpp
  packet_threads/timing_test.cpp
  pcap_io/arrived_offload_test.cpp
  pcap_io/offload_test.cpp
  photonics/datapath_test.cpp
  photonics/models_test.cpp
  planning/multicast_test.cpp
  planning/roles_test.cpp
  straggler/policies_test.cpp
  straggler/shuffled_test.cpp
  straggler/workload_test.cpp
  support/packets.cpp
  support/virtual_host.cpp
  support/world.cpp
  timer_threads/timer_threads_test.cpp
  tools/auditor_test.cpp)
triode_unify(unit_tests)
target_include_directories(unit_tests PRIVATE "${PROJECT_SOURCE_DIR}")
target_link_libraries(unit_tests PRIVATE triode_internal doctest::doctest fmt::fmt hwy::hwy rapidcheck)
# The tests' own code is not worth the time that optimising it takes.
target_compile_options(unit_tests PRIVATE -O1)
# Clang 22 calls the __COUNTER__ in doctest's macros an extension. Older ones lack that warning.
target_compile_options(unit_tests PRIVATE
  "$<$<CXX_COMPILER_ID:Clang>:-Wno-unknown-warning-option;-Wno-c2y-extensions>")

foreach(room emu_core pcap_io packet_threads timer_threads chip aggregation planning straggler
             photonics tools)
  add_test(NAME ${room} COMMAND unit_tests "--source-file=*/tests/${room}/*")
  set_tests_properties(${room} PROPERTIES
    FAIL_REGULAR_EXPRESSION "test cases: +0 "
    TIMEOUT 900)
endforeach()
# Over thousands of worlds the sanitizer's stand-in stack fills up, and each call then searches it.
set_tests_properties(aggregation straggler PROPERTIES
  ENVIRONMENT ASAN_OPTIONS=detect_stack_use_after_return=0)

# What the Python tests start or load.
add_executable(api_client live/api_client.cpp)
target_link_libraries(api_client PRIVATE triode fmt::fmt)
add_library(old_kernel MODULE live/old_kernel.cpp)
target_link_libraries(old_kernel PRIVATE ${CMAKE_DL_LIBS})
triode_program(probe tools/probe.cpp)
triode_program(probe_policy tools/probe_policy.cpp)
