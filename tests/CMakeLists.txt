find_package(doctest REQUIRED)
find_package(rapidcheck REQUIRED)

set(folders emu_core platform pcap_io packet_threads timer_threads chip aggregation straggler planning
            photonics node experiments)

add_executable(unit_tests main.cpp)
foreach(folder support ${folders})
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  triode_sources(unit_tests ${folder} ${sources})
endforeach()
target_include_directories(unit_tests PRIVATE "${PROJECT_SOURCE_DIR}")
target_link_libraries(unit_tests PRIVATE triode triode_headers doctest::doctest hwy::hwy rapidcheck)
target_compile_definitions(unit_tests PRIVATE "TRIODE_EXAMPLES=\"${PROJECT_BINARY_DIR}/examples\"")
add_dependencies(unit_tests census heartbeat heavy_hitters rate_guard router switchml)
# The tests' own code is not worth the time that optimising it takes.
target_compile_options(unit_tests PRIVATE -O1)
# Clang 22 calls the __COUNTER__ in doctest's macros an extension. Older ones lack that warning.
target_compile_options(unit_tests PRIVATE
  "$<$<CXX_COMPILER_ID:Clang>:-Wno-unknown-warning-option;-Wno-c2y-extensions>")

# These take most of the time, so they run beside the rest of their folder.
set(slow_files "*/aggregation/sharing_test.cpp")
add_test(NAME sharing COMMAND unit_tests "--source-file=${slow_files}")
foreach(folder IN LISTS folders)
  add_test(NAME ${folder} COMMAND unit_tests "--source-file=*/tests/${folder}/*"
                                             "--source-file-exclude=${slow_files}")
endforeach()
set_tests_properties(${folders} sharing PROPERTIES
  FAIL_REGULAR_EXPRESSION "test cases: +0 "
  TIMEOUT 900)
# Over thousands of worlds the sanitizer's stand-in stack fills up, and each call then searches it.
set_tests_properties(aggregation sharing straggler PROPERTIES
  ENVIRONMENT ASAN_OPTIONS=detect_stack_use_after_return=0)

# What the Python tests start or load.
add_executable(api_client live/api_client.cpp)
target_link_libraries(api_client PRIVATE triode fmt::fmt)
add_library(old_kernel MODULE live/old_kernel.cpp)
target_link_libraries(old_kernel PRIVATE ${CMAKE_DL_LIBS})
triode_program(probe tools/probe.cpp)
triode_program(probe_apps tools/probe_apps.cpp)
triode_program(probe_views tools/probe_views.cpp)
triode_program(probe_policy tools/probe_policy.cpp)
