cmake_minimum_required(VERSION 3.25)
project(Triode VERSION 0.1.0 LANGUAGES C CXX)

option(TRIODE_TESTS "Build the tests" OFF)
option(TRIODE_UNITY "Compile each folder's sources as one" ON)
option(TRIODE_WERROR "Treat warnings as errors" OFF)
option(TRIODE_SANITIZE "Build with AddressSanitizer and UBSan" OFF)
option(TRIODE_FUZZ "Build the fuzzers, which takes Clang" OFF)

include(GNUInstallDirs)
include(cmake/Compiler.cmake)
include(cmake/Dependencies.cmake)

add_library(triode SHARED)
add_library(Triode::triode ALIAS triode)
target_compile_features(triode INTERFACE cxx_std_20)
target_include_directories(triode INTERFACE
  "$<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/include>"
  "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")
# Releases keep source compatible, not binaries.
set_target_properties(triode PROPERTIES SOVERSION ${PROJECT_VERSION})

include(cmake/Unity.cmake)
include(cmake/Rooms.cmake)

add_subdirectory(emu_core)
add_subdirectory(pcap_io)
add_subdirectory(packet_threads)
add_subdirectory(timer_threads)
add_subdirectory(chip)
add_subdirectory(aggregation)
add_subdirectory(aggregation/planning)
add_subdirectory(straggler)
add_subdirectory(photonics)
add_subdirectory(tools)
include(cmake/Package.cmake)
add_subdirectory(examples)
if(PROJECT_IS_TOP_LEVEL)
  include(cmake/Install.cmake)
endif()

if(TRIODE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(TRIODE_TESTS OR TRIODE_FUZZ)
  add_subdirectory(tests/fuzz)
endif()
