add_library(sonde_unwind OBJECT
  cfi.cpp code.cpp effect.cpp expression.cpp frame_growth.cpp go.cpp guess.cpp link_register.cpp missing_register.cpp
  pointer_targets.cpp tail_calls.cpp unwinder.cpp ../arch/${SONDE_PROCESSOR}/decoder.cpp)
sonde_lives_in_program(sonde_unwind HANDLER)
find_path(SONDE_DWARF_INCLUDE_DIR dwarf.h REQUIRED)
target_include_directories(sonde_unwind SYSTEM PUBLIC ${SONDE_DWARF_INCLUDE_DIR})
