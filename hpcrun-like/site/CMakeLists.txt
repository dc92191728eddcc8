sonde_library(sonde_site SOURCES exports.cpp folders.cpp request.cpp restart.cpp USES sonde_launcher)
sonde_tool(sonde-auto SOURCES main.cpp USES sonde_site)
sonde_link_for_fast_start(sonde-auto)

# Every process of a site loads it, also where the C library is another, so it is linked to none.
add_library(sonde_gate SHARED gate.cpp folders.cpp programs.cpp ../arch/bytes.cpp)
sonde_lives_in_program(sonde_gate HANDLER)
set_source_files_properties(../arch/bytes.cpp PROPERTIES COMPILE_OPTIONS -ffreestanding SKIP_PRECOMPILE_HEADERS ON)
file(RELATIVE_PATH tool /${SONDE_LIBRARY_DIR} /${SONDE_TOOL_DIR}/sonde-auto)
set_source_files_properties(gate.cpp PROPERTIES
  COMPILE_DEFINITIONS SONDE_TOOL_FROM_LIBRARY="${tool}" SKIP_PRECOMPILE_HEADERS ON)
set(gate_exports ${CMAKE_CURRENT_SOURCE_DIR}/gate.map)
target_link_options(sonde_gate PRIVATE
  -nostdlib LINKER:-z,initfirst LINKER:-z,now LINKER:-z,defs LINKER:-z,noseparate-code
  LINKER:--version-script=${gate_exports})
set_target_properties(sonde_gate PROPERTIES
  OUTPUT_NAME sonde_auto LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${SONDE_LIBRARY_DIR} LINK_DEPENDS ${gate_exports})
install(TARGETS sonde_gate DESTINATION ${SONDE_LIBRARY_DIR})
add_dependencies(sonde-auto sonde_gate)
