sonde_library(sonde_measurement
  SOURCES mpi_reader.cpp reader.cpp stored.cpp time_sums.cpp timeline_reader.cpp writer.cpp
  USES sonde_base)
