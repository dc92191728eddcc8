sonde_workload(harm libraries.cpp main.cpp processes.cpp signals.cpp stacks.cpp surroundings.cpp threads.cpp waits.cpp)
target_link_libraries(harm PRIVATE harm_early ${CMAKE_DL_LIBS})
target_link_options(harm PRIVATE LINKER:-z,now) # Lazy binding needs more stack than some cases have.
target_compile_options(harm PRIVATE -fno-optimize-sibling-calls)

add_library(harm_early SHARED early.c)
target_link_libraries(harm_early PRIVATE Threads::Threads)
add_library(harm_a MODULE library.c)
target_compile_definitions(harm_a PRIVATE WORK=work_a FRAME_SIZE=512)
add_library(harm_b MODULE library.c)
target_compile_definitions(harm_b PRIVATE WORK=work_b FRAME_SIZE=2048)
set_target_properties(harm_a harm_b PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${SONDE_WORKLOAD_DIR})
add_dependencies(harm harm_a harm_b)
