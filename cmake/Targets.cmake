# The kinds of target in the project. The build tree has the layout of an installation.

set(SONDE_TOOL_DIR libexec/sonde)
set(SONDE_LIBRARY_DIR lib/sonde)
set(SONDE_HPCTOOLKIT_DIR ${SONDE_TOOL_DIR}/hpctoolkit)

# A fused multiply-add rounds differently, and a database must have the same bytes wherever it is built.
if(NOT CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(SONDE_EXACT_ARITHMETIC -ffp-contract=off)
endif()

# sonde_library(NAME SOURCES files... [USES libraries...])
function(sonde_library name)
  cmake_parse_arguments(ARG "" "" "SOURCES;USES" ${ARGN})
  add_library(${name} STATIC ${ARG_SOURCES})
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(${name} PUBLIC ${ARG_USES})
  target_compile_options(${name} PRIVATE ${SONDE_EXACT_ARITHMETIC})
  sonde_reuse_headers(${name} sonde_tool_headers)
endfunction()

# sonde_tool(NAME SOURCES files... USES libraries...): a program that the front command starts.
function(sonde_tool name)
  cmake_parse_arguments(ARG "" "" "SOURCES;USES" ${ARGN})
  add_executable(${name} ${ARG_SOURCES})
  target_link_libraries(${name} PRIVATE ${ARG_USES})
  target_compile_options(${name} PRIVATE ${SONDE_EXACT_ARITHMETIC})
  sonde_reuse_headers(${name} sonde_tool_headers)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${SONDE_TOOL_DIR})
  install(TARGETS ${name} DESTINATION ${SONDE_TOOL_DIR})
endfunction()

# sonde_unit_test(NAME SOURCES files... USES libraries...)
function(sonde_unit_test name)
  cmake_parse_arguments(ARG "" "" "SOURCES;USES" ${ARGN})
  add_executable(${name} ${ARG_SOURCES})
  target_link_libraries(${name} PRIVATE ${ARG_USES} sonde_test_main)
  target_compile_options(${name} PRIVATE -O0 -g0) # Optimising GoogleTest's macros doubles the build time.
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 120)
endfunction()

# For programs that start on every rank: loading shared libraries would double their start-up time.
include(CheckLinkerFlag)
check_linker_flag(CXX -static SONDE_CAN_LINK_STATICALLY)
function(sonde_link_for_fast_start name)
  if(SONDE_CAN_LINK_STATICALLY)
    target_link_options(${name} PRIVATE -static)
    # Packagers such as Spack ask for a run path, and installing fails if the file has no room for one.
    set_target_properties(${name} PROPERTIES INSTALL_RPATH "" INSTALL_RPATH_USE_LINK_PATH OFF SKIP_BUILD_RPATH ON)
  endif()
endfunction()

# sonde_data_file(FILE DIRECTORY): a file that is installed as it is.
function(sonde_data_file file directory)
  get_filename_component(name ${file} NAME)
  configure_file(${file} ${PROJECT_BINARY_DIR}/${directory}/${name} COPYONLY)
  install(FILES ${file} DESTINATION ${directory})
endfunction()

# sonde_embed(SOURCE HEADER files...): gives SOURCE a header with the text of each file, so that a page's markup
# and scripts stay in files of their own. That of page.js is sonde::embedded::page_js, and its digest is
# page_js_sha256.
function(sonde_embed source header)
  set(texts "")
  foreach(path ${ARGN})
    file(READ ${path} text)
    get_filename_component(name ${path} NAME)
    string(MAKE_C_IDENTIFIER ${name} name)
    string(APPEND texts "inline constexpr std::string_view ${name} = R\"embedded(${text})embedded\";\n")
    string(SHA256 digest "${text}")
    string(APPEND texts "inline constexpr std::string_view ${name}_sha256 = \"${digest}\";\n")
  endforeach()
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${ARGN})
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/embedded/${header} @ONLY
    CONTENT "#pragma once\n#include <string_view>\nnamespace sonde::embedded {\n@texts@}\n")
  set_property(SOURCE ${source} APPEND PROPERTY INCLUDE_DIRECTORIES ${PROJECT_BINARY_DIR}/embedded)
endfunction()

# sonde_feature(NAME condition...): an optional part, for the summary and for `sonde --version`.
function(sonde_feature name)
  if(${ARGN})
    set_property(GLOBAL APPEND PROPERTY SONDE_WITH ${name})
  else()
    set_property(GLOBAL APPEND PROPERTY SONDE_WITHOUT ${name})
  endif()
endfunction()
