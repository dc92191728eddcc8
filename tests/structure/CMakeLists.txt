sonde_unit_test(structure_test
  SOURCES aarch64_test.cpp hpcstruct_test.cpp loops_test.cpp names_test.cpp recover_test.cpp
  USES sonde_structure ${CMAKE_DL_LIBS})
