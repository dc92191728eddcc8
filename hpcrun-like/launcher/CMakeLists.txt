sonde_library(sonde_launcher
  SOURCES
    clocks.cpp
    directory.cpp
    event.cpp
    gpu.cpp
    hpcrun.cpp
    intercepted.cpp
    job.cpp
    launch.cpp
    options.cpp
    perf_access.cpp
    plan.cpp
    program.cpp
    sources.cpp
  USES sonde_base sonde_measurement)
