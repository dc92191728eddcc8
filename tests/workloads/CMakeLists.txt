# Programs for the tests to profile. The harness's `workload` finds them.
set(SONDE_WORKLOAD_DIR ${CMAKE_CURRENT_BINARY_DIR}/bin)

# sonde_workload(NAME sources...)
function(sonde_workload name)
  add_executable(${name} ${ARGN})
  target_compile_options(${name} PRIVATE -O2 -g)
  target_link_libraries(${name} PRIVATE Threads::Threads)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${SONDE_WORKLOAD_DIR})
endfunction()

sonde_workload(forest forest.cpp)
sonde_workload(pause pause.cpp)
sonde_workload(refuse_perf refuse_perf.c)
sonde_workload(time_starts time_starts.c)
sonde_workload(focus focus.c)
target_include_directories(focus PRIVATE ${PROJECT_SOURCE_DIR}/hpcrun-like/api)
target_link_libraries(focus PRIVATE ${CMAKE_DL_LIBS})

find_library(SONDE_GMP_LIBRARY gmp)
if(SONDE_GMP_LIBRARY)
  sonde_workload(bignum bignum.c)
  target_link_libraries(bignum PRIVATE ${SONDE_GMP_LIBRARY})
endif()

find_package(MPI QUIET COMPONENTS C)
if(MPI_C_FOUND)
  sonde_workload(aborts aborts.c)
  sonde_workload(shares shares.c)
  sonde_workload(flame ${PROJECT_SOURCE_DIR}/examples/flame.c)
  foreach(name aborts shares flame)
    target_link_libraries(${name} PRIVATE MPI::MPI_C m)
  endforeach()
  target_compile_options(shares PRIVATE -Wno-attributes) # Clang has no `noipa`.
endif()

add_subdirectory(harm)
add_subdirectory(calls)
add_subdirectory(python)
