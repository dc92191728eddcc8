find_package(GTest REQUIRED)
include(GoogleTest)

sonde_library(sonde_test_support SOURCES support/paths.cpp USES sonde_base)
target_compile_definitions(sonde_test_support PRIVATE SONDE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

add_subdirectory(workloads)
add_subdirectory(common)
add_subdirectory(hpcrun-like)
add_subdirectory(structure)
add_subdirectory(prof-db)
add_subdirectory(viewer-cli)
add_subdirectory(fuzz)
