# The base needs no other library, so that the programs started on every rank can link it statically.
sonde_library(sonde_base
  SOURCES environment.cpp error.cpp files.cpp installation.cpp mapped_file.cpp process.cpp text.cpp)
target_compile_definitions(sonde_base PRIVATE
  SONDE_TOOL_DIR="${SONDE_TOOL_DIR}" SONDE_LIBRARY_DIR="${SONDE_LIBRARY_DIR}" SONDE_VERSION="${PROJECT_VERSION}")

sonde_library(sonde_common SOURCES parallel.cpp progress.cpp USES sonde_base fmt::fmt Threads::Threads)
