# It is static, like `sonde` itself, so that it can say why the other programs do not start.
sonde_tool(sonde-doctor SOURCES hardware.cpp installation.cpp jobs.cpp main.cpp system.cpp USES sonde_site)
sonde_link_for_fast_start(sonde-doctor)
