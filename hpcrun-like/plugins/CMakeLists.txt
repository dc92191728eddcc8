if(TARGET sonde_papi)
  sonde_plugin(papi SOURCES papi.cpp USES sonde_papi)
endif()

# The handler's memory and system calls, for plug-ins that must not call malloc.
add_library(sonde_plugin_support STATIC ../base/system.cpp)
sonde_lives_in_program(sonde_plugin_support)

sonde_plugin(waits SOURCES waits.cpp USES sonde_plugin_support)
sonde_plugin(mpi
  SOURCES
    mpi/groups.cpp mpi/intercept.cpp mpi/library.cpp mpi/lookup.cpp mpi/missing.cpp mpi/records.cpp mpi/requests.cpp
    mpi/call_log.cpp mpi/communicators.cpp mpi/operations.cpp mpi/untimed_polls.cpp mpi/window_store.cpp
    mpi/emulated.cpp mpi/open_call.cpp mpi/transfer.cpp mpi/wrappers.cpp support/weak_references.cpp
  USES sonde_plugin_support)
target_compile_options(sonde-mpi PRIVATE -O3 -fno-plt) # It is on by default, and a call has 150 ns.
sonde_plugin(mpi-spawn SOURCES mpi/lookup.cpp mpi/spawn.cpp support/weak_references.cpp)
sonde_plugin(kokkos SOURCES kokkos/records.cpp kokkos/tool.cpp USES sonde_plugin_support)
# Every run has the first of these two, unless -e IO puts the second in its place.
add_library(sonde_io_calls OBJECT
  io/buffers.cpp io/call.cpp io/descriptors.cpp io/file_names.cpp io/posix.cpp io/tally.cpp)
sonde_lives_in_program(sonde_io_calls)
sonde_plugin(files SOURCES io/by_default.cpp USES sonde_io_calls sonde_plugin_support)
sonde_plugin(io SOURCES io/streams.cpp USES sonde_io_calls sonde_plugin_support)
target_link_options(sonde-files PRIVATE LINKER:-z,noseparate-code) # Two segments load faster than four.
sonde_plugin(memory SOURCES memory/blocks.cpp memory/malloc.cpp USES sonde_plugin_support)
sonde_plugin(memory-new SOURCES memory/blocks.cpp memory/malloc.cpp memory/new.cpp support/weak_references.cpp
  USES sonde_plugin_support)
# A sanitizer follows frame pointers from its malloc to the program's code.
set_source_files_properties(memory/malloc.cpp memory/new.cpp PROPERTIES COMPILE_OPTIONS -fno-omit-frame-pointer)
target_link_options(sonde-io PRIVATE LINKER:-Bsymbolic-functions) # printf goes on to this library's vprintf.
add_subdirectory(gpu)
add_subdirectory(cuda)
add_subdirectory(opencl)
