# Only the headers are needed: the program brings the library.
find_path(SONDE_OPENCL_INCLUDE_DIR CL/cl_icd.h)
if(SONDE_OPENCL AND SONDE_OPENCL_INCLUDE_DIR)
  sonde_plugin(opencl SOURCES commands.cpp objects.cpp plugin.cpp queues.cpp ../support/weak_references.cpp
    USES sonde_gpu_core)
  # Not the wrappers. A thread that is cancelled in one is unwound by the program's own C++ library, with which the
  # plug-in's private copy cannot run destructors. So they allocate nothing that throws.
  set_source_files_properties(queues.cpp PROPERTIES COMPILE_OPTIONS -fexceptions)
  target_include_directories(sonde-opencl SYSTEM PRIVATE ${SONDE_OPENCL_INCLUDE_DIR})
  # The layer's table must hold these wrappers, even if another library that is preloaded defines the same names.
  target_link_options(sonde-opencl PRIVATE LINKER:-Bsymbolic-functions)
endif()
sonde_feature(OpenCL TARGET sonde-opencl)
