add_library(python_native MODULE native.c)
target_compile_options(python_native PRIVATE -O2 -g -fno-optimize-sibling-calls)
set_target_properties(python_native PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${SONDE_WORKLOAD_DIR})
target_link_libraries(python_native PRIVATE Threads::Threads)

sonde_workload(python_host host.c)
target_link_libraries(python_host PRIVATE ${CMAKE_DL_LIBS})
sonde_workload(generated generated.c)
