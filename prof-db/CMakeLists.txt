sonde_library(sonde_database
  SOURCES format/checked_file.cpp format/database.cpp format/tables.cpp format/values.cpp
  USES sonde_base)
