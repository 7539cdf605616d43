cmake_minimum_required(VERSION 3.25)
project(Triode VERSION 0.1.0 LANGUAGES C CXX)

option(TRIODE_TESTS "Build the tests" OFF)
set(TRIODE_UNITY folder CACHE STRING "Which sources compile as one: folder, subfolder or OFF")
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

include(cmake/Folders.cmake)

# The command is slow to compile. If it came last, it would leave all other cores idle.
add_subdirectory(tools)
# From the lowest layer up. docs/architecture.md says what each is for.
foreach(folder emu_core platform pcap_io packet_threads timer_threads chip host aggregation
               straggler planning photonics node experiments benchmarks)
  add_subdirectory(${folder})
endforeach()
triode_digest_sources()
triode_link("${PROJECT_SOURCE_DIR}/python" "${PROJECT_BINARY_DIR}/python")
triode_link("${PROJECT_SOURCE_DIR}/examples/starter" "${PROJECT_BINARY_DIR}/starter")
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
