cmake_minimum_required(VERSION 3.25)
project(starter CXX)
find_package(Triode REQUIRED)
find_package(doctest REQUIRED)

# A scenario builds the source by itself. This makes starter.so, for machines with no compiler.
triode_program(starter_library starter.cpp)
set_target_properties(starter_library PROPERTIES OUTPUT_NAME starter)

add_executable(unit_test unit_test.cpp)
target_link_libraries(unit_test PRIVATE Triode::triode doctest::doctest)

enable_testing()
add_test(NAME unit COMMAND unit_test)
add_test(NAME scenario COMMAND Triode::command sim "${PROJECT_SOURCE_DIR}/scenario.toml")
