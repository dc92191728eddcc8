foreach(file sonde.h sonde.f90)
  sonde_data_file(${file} include)
endforeach()

sonde_data_file(hpctoolkit.h ${SONDE_HPCTOOLKIT_DIR}/include)
add_library(hpctoolkit SHARED hpctoolkit.c)
set_target_properties(hpctoolkit PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${SONDE_HPCTOOLKIT_DIR}/lib)
install(TARGETS hpctoolkit DESTINATION ${SONDE_HPCTOOLKIT_DIR}/lib)
