pkg_check_modules(ELFUTILS REQUIRED IMPORTED_TARGET libdw libelf)
pkg_check_modules(COMPRESSION REQUIRED IMPORTED_TARGET zlib libzstd liblzma)
find_path(ZYDIS_INCLUDE_DIR Zydis/Zydis.h REQUIRED)
find_library(ZYDIS_LIBRARY Zydis REQUIRED)

sonde_library(sonde_structure
  SOURCES
    cache.cpp code_map.cpp debug_files.cpp debug_info.cpp dies.cpp eh_frame.cpp elf_file.cpp flow_graph.cpp
    function_reader.cpp hpcstruct_reader.cpp hpcstruct_writer.cpp line_table.cpp loop_lines.cpp loop_places.cpp
    loops.cpp names.cpp nesting.cpp perf_map.cpp recover.cpp replacement.cpp source_loops.cpp structure.cpp symbols.cpp
    unit_outline.cpp unit_reader.cpp x86_64.cpp
  USES sonde_common PkgConfig::ELFUTILS PkgConfig::COMPRESSION pugixml::pugixml ${ZYDIS_LIBRARY} ${CMAKE_DL_LIBS})
target_include_directories(sonde_structure SYSTEM PRIVATE ${ZYDIS_INCLUDE_DIR})

sonde_tool(sonde-struct SOURCES main.cpp options.cpp USES sonde_structure)
