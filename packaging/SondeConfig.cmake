# find_package(Sonde) gives the target Sonde::api, for sonde.h, and Sonde_FORTRAN_MODULE, a source file.

get_filename_component(Sonde_ROOT_DIR "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
set(Sonde_EXECUTABLE "${Sonde_ROOT_DIR}/bin/sonde")
set(Sonde_FORTRAN_MODULE "${Sonde_ROOT_DIR}/include/sonde.f90")

if(NOT TARGET Sonde::api)
  add_library(Sonde::api INTERFACE IMPORTED)
  set_target_properties(Sonde::api PROPERTIES
    INTERFACE_INCLUDE_DIRECTORIES "${Sonde_ROOT_DIR}/include"
    INTERFACE_LINK_LIBRARIES "${CMAKE_DL_LIBS}")
endif()
