sonde_library(sonde_views
  SOURCES
    text/data.cpp text/line.cpp text/names.cpp text/numbers.cpp text/output.cpp
    model/activity.cpp model/analysis.cpp model/call_tree.cpp model/experiment.cpp model/formula.cpp
    model/pattern.cpp model/run_facts.cpp model/spread.cpp
    views/hotspots.cpp views/outline.cpp views/outline_table.cpp views/processes.cpp views/summary.cpp
    views/trust.cpp views/views.cpp
    findings/chance.cpp findings/findings.cpp findings/idle_threads.cpp findings/imbalance.cpp
    export/exports.cpp
  USES sonde_common sonde_database nlohmann_json::nlohmann_json)

sonde_tool(sonde-viewer
  SOURCES main.cpp commands/commands.cpp commands/input.cpp commands/options.cpp
  USES sonde_views Boost::program_options)
