# Part of the signal handler, and of the runtime itself: an interpreter can turn up at any time.
target_sources(sonde_handler PRIVATE exports.cpp interpreter.cpp lines.cpp snapshot.cpp splice.cpp stack.cpp)
target_sources(sonde_runtime PRIVATE module.cpp)

foreach(file sonde.py pyproject.toml)
  sonde_data_file(module/${file} ${SONDE_LIBRARY_DIR}/python)
endforeach()
