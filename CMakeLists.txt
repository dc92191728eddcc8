cmake_minimum_required(VERSION 3.20)
project(Sonde VERSION 0.1.0 DESCRIPTION "A sampling profiler for parallel programs" LANGUAGES C CXX)

option(SONDE_TESTS "Build the tests and benchmarks" ON)
option(SONDE_WERROR "Treat compiler warnings as errors" OFF)

list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)
include(Compiler)
include(Dependencies)
include(Targets)

add_subdirectory(common)
add_subdirectory(hpcrun-like)
add_subdirectory(structure)
add_subdirectory(prof-db)
add_subdirectory(viewer-cli)
add_subdirectory(driver)

if(SONDE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
