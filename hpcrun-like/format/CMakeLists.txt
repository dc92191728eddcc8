sonde_library(sonde_measurement SOURCES reader.cpp stored.cpp writer.cpp USES sonde_base)
