# Part of the signal handler: an interpreter can turn up at any time.
target_sources(sonde_handler PRIVATE exports.cpp interpreter.cpp lines.cpp snapshot.cpp splice.cpp stack.cpp
  tied_regions.cpp)

foreach(file sonde.py pyproject.toml)
  sonde_data_file(module/${file} ${SONDE_LIBRARY_DIR}/python)
endforeach()
