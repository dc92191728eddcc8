# What needs nothing of the runtime, and is tested alone.
add_library(sonde_gpu_analysis STATIC idleness.cpp lane.cpp launches.cpp switches.cpp windows.cpp)
sonde_lives_in_program(sonde_gpu_analysis)
target_compile_options(sonde_gpu_analysis PRIVATE -fexceptions) # See attempt.hpp.

add_library(sonde_gpu_core STATIC call.cpp collectives.cpp collector.cpp communication.cpp device.cpp metrics.cpp
  recorder.cpp stream.cpp)
sonde_lives_in_program(sonde_gpu_core)
target_compile_options(sonde_gpu_core PRIVATE -fexceptions)
target_link_libraries(sonde_gpu_core PUBLIC sonde_gpu_analysis sonde_plugin_support)
