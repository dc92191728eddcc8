sonde_library(sonde_measurement
  SOURCES abridged.cpp files.cpp mpi_reader.cpp reader.cpp stored.cpp time_sums.cpp timeline_reader.cpp writer.cpp
  USES sonde_base)
