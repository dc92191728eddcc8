sonde_library(sonde_database
  SOURCES format/checked_file.cpp format/database.cpp format/parts.cpp format/tables.cpp format/timelines.cpp
    format/values.cpp
  USES sonde_base)

find_package(LibLZMA REQUIRED)

sonde_library(sonde_inputs
  SOURCES
    input/formula.cpp input/hpcrun_file.cpp input/hpcrun_input.cpp input/hpcrun_names.cpp input/input.cpp
    input/legacy_file.cpp input/legacy_input.cpp input/legacy_profiles.cpp input/readers.cpp input/sonde_input.cpp
    input/call_graph.cpp input/marshal.cpp input/pstats_file.cpp input/pyinstrument_file.cpp input/python_input.cpp
    input/open_calls.cpp support/file_queries.cpp
  USES sonde_database sonde_measurement sonde_structure LibLZMA::LibLZMA pugixml::pugixml nlohmann_json::nlohmann_json)

sonde_library(sonde_builder
  SOURCES
    builder.cpp relocation.cpp source_search.cpp
    support/log.cpp support/shared_file.cpp support/team.cpp
    merge/census.cpp merge/chains.cpp merge/collect.cpp merge/context_tree.cpp merge/frame_tree.cpp
    merge/fork_roots.cpp merge/hot_code.cpp merge/launches.cpp merge/runs.cpp
    merge/identities.cpp merge/metric_set.cpp merge/plan.cpp merge/propagate.cpp merge/spool.cpp merge/structures.cpp
    merge/unmeasured_children.cpp
    replay/account.cpp replay/charges.cpp replay/clocks.cpp replay/critical_path.cpp replay/exchange.cpp
    replay/matching.cpp replay/recording.cpp replay/replay.cpp replay/slice.cpp replay/waits.cpp replay/windows.cpp
    replay/nccl_record.cpp replay/net_delay.cpp replay/worlds.cpp
    output/framing.cpp output/legacy_files.cpp output/legacy_tree.cpp output/legacy_values.cpp output/legacy_xml.cpp
    output/source_check.cpp output/source_choice.cpp
    output/meta_file.cpp output/profile_file.cpp output/sources.cpp output/tables_file.cpp output/taxonomy.cpp
    output/own_files.cpp output/staging.cpp output/timeline_file.cpp output/trace_file.cpp
    output/transpose.cpp output/value_layout.cpp
    command/cached.cpp command/command.cpp command/launch.cpp command/options.cpp
  USES sonde_inputs)

sonde_tool(sonde-prof SOURCES command/main.cpp USES sonde_builder)

# Open MPI and MPICH differ in their binary interface, so each gets a builder of its own. Debian installs both,
# and pkg-config finds them; elsewhere the loaded module's mpicc tells which one there is.
function(sonde_mpi_builder flavour)
  sonde_tool(sonde-prof-${flavour} SOURCES command/mpi_main.cpp USES sonde_builder ${ARGN})
  target_compile_definitions(sonde-prof-${flavour} PRIVATE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
  set_target_properties(sonde-prof-${flavour} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
endfunction()

if(SONDE_MPI)
  find_package(MPI QUIET COMPONENTS C)
  if(MPI_C_FOUND)
    include(CheckSymbolExists)
    set(CMAKE_REQUIRED_LIBRARIES MPI::MPI_C)
    check_symbol_exists(OPEN_MPI mpi.h SONDE_MPI_IS_OPEN_MPI)
    unset(CMAKE_REQUIRED_LIBRARIES)
    if(SONDE_MPI_IS_OPEN_MPI)
      sonde_mpi_builder(openmpi MPI::MPI_C)
    else()
      sonde_mpi_builder(mpich MPI::MPI_C)
    endif()
  endif()
  pkg_check_modules(BUILDER_OPEN_MPI QUIET IMPORTED_TARGET ompi-c)
  if(BUILDER_OPEN_MPI_FOUND AND NOT TARGET sonde-prof-openmpi)
    sonde_mpi_builder(openmpi PkgConfig::BUILDER_OPEN_MPI)
  endif()
  pkg_check_modules(BUILDER_MPICH QUIET mpich)
  if(BUILDER_MPICH_FOUND AND NOT TARGET sonde-prof-mpich)
    sonde_mpi_builder(mpich ${BUILDER_MPICH_LINK_LIBRARIES})
    target_include_directories(sonde-prof-mpich SYSTEM PRIVATE ${BUILDER_MPICH_INCLUDE_DIRS})
  endif()
endif()
sonde_feature("Open MPI builder" TARGET sonde-prof-openmpi)
sonde_feature("MPICH builder" TARGET sonde-prof-mpich)
