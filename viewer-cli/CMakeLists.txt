find_package(ZLIB REQUIRED)
pkg_check_modules(NCURSES REQUIRED IMPORTED_TARGET ncursesw)

sonde_library(sonde_views
  SOURCES
    text/data.cpp text/fit.cpp text/line.cpp text/names.cpp text/numbers.cpp text/output.cpp text/plot.cpp
    text/table.cpp
    model/activity.cpp model/analysis.cpp model/call_sites.cpp model/call_tree.cpp model/census.cpp
    model/comparison.cpp model/experiment.cpp model/formula.cpp model/gpu.cpp model/gpu_frames.cpp
    model/hotspots.cpp model/kokkos.cpp model/matching.cpp model/mpi.cpp model/openmp.cpp model/pattern.cpp
    model/run_facts.cpp model/spread.cpp model/traces.cpp model/visits.cpp
    findings/chance.cpp findings/changes.cpp findings/communication.cpp findings/findings.cpp findings/gpu.cpp
    findings/idle_threads.cpp findings/imbalance.cpp findings/memory_peak.cpp findings/messages.cpp
    findings/openmp.cpp
    views/changes.cpp views/flame.cpp views/gpu.cpp views/gpu_data.cpp views/hot_path.cpp views/kokkos.cpp
    views/memory_and_io.cpp views/mpi.cpp views/openmp.cpp views/outline.cpp views/outline_report.cpp
    views/outline_table.cpp views/processes.cpp views/ranks.cpp views/search.cpp views/site_table.cpp
    views/source.cpp views/summary.cpp views/summary_data.cpp views/timeline.cpp views/traffic.cpp
    views/trust.cpp views/views.cpp
    export/chrome_trace.cpp export/exports.cpp export/flame_svg.cpp export/kokkos_memory.cpp export/mpip.cpp
    export/pprof.cpp export/pstats.cpp export/pyinstrument.cpp
  USES sonde_common sonde_database nlohmann_json::nlohmann_json ZLIB::ZLIB)

sonde_library(sonde_screen
  SOURCES
    screen/dialogs.cpp screen/display.cpp screen/flame_pane.cpp screen/navigation.cpp screen/outline_pane.cpp
    screen/page_pane.cpp screen/pane.cpp screen/ranks_pane.cpp screen/screen.cpp screen/source_pane.cpp
    screen/timeline_pane.cpp screen/viewer.cpp
  USES sonde_views PkgConfig::NCURSES)

sonde_tool(sonde-viewer
  SOURCES main.cpp commands/commands.cpp commands/diff.cpp commands/input.cpp commands/memory.cpp
    commands/options.cpp
  USES sonde_screen Boost::program_options)
