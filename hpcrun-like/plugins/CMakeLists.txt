sonde_plugin(waits SOURCES waits.cpp)
if(TARGET sonde_papi)
  sonde_plugin(papi SOURCES papi.cpp USES sonde_papi)
endif()

# The handler's memory and system calls, for plug-ins that must not call malloc.
add_library(sonde_plugin_support STATIC ../handler/system.cpp)
sonde_lives_in_program(sonde_plugin_support)

sonde_plugin(mpi
  SOURCES
    mpi/groups.cpp mpi/intercept.cpp mpi/library.cpp mpi/missing.cpp mpi/records.cpp mpi/requests.cpp
    mpi/transfer.cpp mpi/wrappers.cpp
  USES sonde_plugin_support)
sonde_plugin(kokkos SOURCES kokkos/records.cpp kokkos/tool.cpp USES sonde_plugin_support)
sonde_plugin(io SOURCES io/operation.cpp io/posix.cpp io/streams.cpp)
sonde_plugin(memory SOURCES memory/blocks.cpp memory/malloc.cpp USES sonde_plugin_support)
sonde_plugin(memory-new SOURCES memory/blocks.cpp memory/malloc.cpp memory/new.cpp USES sonde_plugin_support)
target_link_options(sonde-io PRIVATE LINKER:-Bsymbolic-functions) # printf goes on to this library's vprintf.
add_subdirectory(gpu)
add_subdirectory(cuda)
add_subdirectory(opencl)
