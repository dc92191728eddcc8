# All that the signal handler can reach. A test checks that it calls nothing outside itself.
add_library(sonde_handler OBJECT
  ../handler/background.cpp ../handler/buffered_blocks.cpp ../handler/bytes.cpp ../handler/definitions.cpp
  ../handler/dispatch.cpp ../handler/kept_files.cpp ../handler/known_paths.cpp ../handler/modules.cpp
  ../handler/openmp.cpp ../handler/perf_map.cpp ../handler/private_task.cpp ../handler/process.cpp
  ../handler/profile.cpp ../handler/regions.cpp ../handler/sample.cpp ../handler/storage.cpp
  ../handler/system.cpp ../handler/wait.cpp
  ../sources/clock.cpp ../sources/perf.cpp ../sources/perf_counter.cpp)
sonde_lives_in_program(sonde_handler HANDLER)
set_source_files_properties(../handler/bytes.cpp PROPERTIES COMPILE_OPTIONS -ffreestanding)

find_path(SONDE_LIBUNWIND_INCLUDE_DIR libunwind-x86_64.h REQUIRED)
sonde_shared_library(sonde_runtime sonde
  address_space.cpp control.cpp description.cpp device_api.cpp exec.cpp gomp.cpp gomp_binding.cpp lifetime.cpp
  ompt.cpp plugins.cpp reference.cpp settings.cpp signals.cpp teams.cpp threads.cpp)
target_include_directories(sonde_runtime SYSTEM PRIVATE ${SONDE_LIBUNWIND_INCLUDE_DIR})
target_link_libraries(sonde_runtime PRIVATE sonde_handler sonde_unwind)
file(GENERATE OUTPUT handler_objects.txt CONTENT "$<TARGET_OBJECTS:sonde_handler>;$<TARGET_OBJECTS:sonde_unwind>")
