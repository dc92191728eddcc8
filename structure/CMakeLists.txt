pkg_check_modules(ELFUTILS REQUIRED IMPORTED_TARGET libdw libelf)
pkg_check_modules(COMPRESSION REQUIRED IMPORTED_TARGET zlib libzstd liblzma)
find_path(ZYDIS_INCLUDE_DIR Zydis/Zydis.h REQUIRED)
find_library(ZYDIS_LIBRARY Zydis REQUIRED)
find_path(CAPSTONE_INCLUDE_DIR capstone.h PATH_SUFFIXES capstone REQUIRED)
find_library(CAPSTONE_LIBRARY capstone REQUIRED)
find_path(IBERTY_INCLUDE_DIR demangle.h PATH_SUFFIXES libiberty REQUIRED)
find_library(IBERTY_LIBRARY iberty REQUIRED)

sonde_library(sonde_structure
  SOURCES
    elf/debug_files.cpp elf/debuginfod.cpp elf/eh_frame.cpp elf/elf_file.cpp elf/symbols.cpp
    arch/aarch64.cpp arch/aarch64_extensions.cpp arch/aarch64_semantics.cpp arch/aarch64_text.cpp
    arch/aarch64_values.cpp arch/x86_64.cpp arch/x86_64_semantics.cpp
    flow/code_map.cpp flow/copied_tests.cpp flow/flow_graph.cpp flow/loop_lines.cpp flow/loop_owners.cpp
    flow/loop_places.cpp flow/loops.cpp flow/nesting.cpp flow/source_loops.cpp flow/team_calls.cpp
    code/build_flags.cpp code/data_flow.cpp code/hot_code.cpp
    dwarf/debug_info.cpp dwarf/dies.cpp dwarf/function_reader.cpp dwarf/line_table.cpp dwarf/split_unit.cpp
    dwarf/unit_outline.cpp dwarf/unit_reader.cpp
    hpcstruct/reader.cpp hpcstruct/writer.cpp
    cache.cpp digest.cpp names.cpp perf_map.cpp recover.cpp replacement.cpp structure.cpp
  USES sonde_common PkgConfig::ELFUTILS PkgConfig::COMPRESSION pugixml::pugixml ${ZYDIS_LIBRARY}
    ${IBERTY_LIBRARY} ${CMAKE_DL_LIBS})
target_include_directories(sonde_structure SYSTEM PRIVATE ${ZYDIS_INCLUDE_DIR} ${IBERTY_INCLUDE_DIR} ${CAPSTONE_INCLUDE_DIR})

# Capstone is loaded when it is needed: from the usual places, or else from where it is now.
if(NOT SONDE_PORTABLE)
  cmake_path(REMOVE_FILENAME CAPSTONE_LIBRARY OUTPUT_VARIABLE capstone_folder)
endif()
target_compile_definitions(sonde_structure PRIVATE SONDE_CAPSTONE_FOLDER="${capstone_folder}")

sonde_tool(sonde-struct SOURCES main.cpp options.cpp USES sonde_structure)
