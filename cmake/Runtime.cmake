# Code that is loaded into the measured program.

# sonde_lives_in_program(TARGET [HANDLER]): no hidden locks or allocations, and no symbols but the chosen ones.
# HANDLER is for code that must call nothing in the C library.
function(sonde_lives_in_program name)
  set_target_properties(${name} PROPERTIES
    POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_compile_options(${name} PRIVATE
    $<$<COMPILE_LANGUAGE:CXX>:-fno-exceptions -fno-rtti -fno-threadsafe-statics>
    -fasynchronous-unwind-tables -ftls-model=initial-exec -U_FORTIFY_SOURCE -U_GLIBCXX_ASSERTIONS)
  sonde_reuse_headers(${name} sonde_runtime_headers)
  if("HANDLER" IN_LIST ARGN)
    target_compile_options(${name} PRIVATE -fno-stack-protector)
    if(SONDE_PROCESSOR STREQUAL aarch64)
      target_compile_options(${name} PRIVATE -mno-outline-atomics) # Those are calls into libgcc.
    endif()
  endif()
endfunction()

# sonde_shared_library(TARGET FILE_NAME sources...)
function(sonde_shared_library name file_name)
  add_library(${name} SHARED ${ARGN})
  sonde_lives_in_program(${name})
  target_link_libraries(${name} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
  set(exports ${PROJECT_SOURCE_DIR}/cmake/exports.map)
  target_link_options(${name} PRIVATE
    -static-libstdc++ -static-libgcc LINKER:-z,now LINKER:-z,defs LINKER:--exclude-libs,ALL
    LINKER:--version-script=${exports})
  set_target_properties(${name} PROPERTIES
    OUTPUT_NAME ${file_name} LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${SONDE_LIBRARY_DIR}
    LINK_DEPENDS ${exports} INSTALL_RPATH $ORIGIN BUILD_WITH_INSTALL_RPATH ON)
  install(TARGETS ${name} DESTINATION ${SONDE_LIBRARY_DIR})
endfunction()

# sonde_plugin(NAME SOURCES files... [USES libraries...]): libsonde-NAME.so, as the target sonde-NAME.
function(sonde_plugin name)
  cmake_parse_arguments(ARG "" "" "SOURCES;USES" ${ARGN})
  sonde_shared_library(sonde-${name} sonde-${name} ${ARG_SOURCES})
  target_link_libraries(sonde-${name} PRIVATE sonde_runtime ${ARG_USES})
endfunction()
