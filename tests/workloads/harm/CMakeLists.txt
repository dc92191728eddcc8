sonde_workload(harm
  blocking.cpp libraries.cpp limits.cpp main.cpp processes.cpp shares.cpp signals.cpp stacks.cpp surroundings.cpp threads.cpp waits.cpp)
target_link_libraries(harm PRIVATE harm_early ${CMAKE_DL_LIBS})
target_link_options(harm PRIVATE LINKER:-z,now) # Lazy binding needs more stack than some cases have.
target_compile_options(harm PRIVATE -fno-optimize-sibling-calls)

add_library(harm_early SHARED early.c)
target_link_libraries(harm_early PRIVATE Threads::Threads)
add_library(harm_a MODULE library.c)
target_compile_definitions(harm_a PRIVATE WORK=work_a FRAME_SIZE=512)
add_library(harm_b MODULE library.c)
target_compile_definitions(harm_b PRIVATE WORK=work_b FRAME_SIZE=2048)
add_library(harm_threads MODULE hidden_threads.c)
add_library(harm_slow MODULE slow_start.c)
add_library(harm_waiting MODULE waiting_start.c)
set_target_properties(harm_a harm_b harm_threads harm_slow harm_waiting
  PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${SONDE_WORKLOAD_DIR})
add_dependencies(harm harm_a harm_b harm_threads harm_slow harm_waiting)
# A program's preinit_array runs before every library's constructor.
add_executable(waits_at_start waiting_start.c)
target_compile_definitions(waits_at_start PRIVATE AS_PROGRAM)
set_target_properties(waits_at_start PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${SONDE_WORKLOAD_DIR})
add_dependencies(harm waits_at_start)
