sonde_library(sonde_measurement SOURCES reader.cpp writer.cpp USES sonde_base)
