# SONDE_FAST_BUILD is for building once: it makes the same programs in half the time. It does not suit editing them,
# since ccache cannot use its commands, and it gives no warnings. scripts/lint has Clang's.
#
# Half of a source's time goes to the standard headers, so those are precompiled: once for the tools, and once for the
# code that lives in the measured program. A source with flags of its own reads them as text instead.

function(sonde_precompiled_headers name)
  file(CONFIGURE OUTPUT ${name}.cpp CONTENT "")
  add_library(${name} OBJECT ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
  list(TRANSFORM ARGN REPLACE ".+" "<\\0>" OUTPUT_VARIABLE headers)
  target_precompile_headers(${name} PRIVATE ${headers})
endfunction()

# sonde_reuse_headers(TARGET HEADERS): HEADERS is one of the two targets below.
function(sonde_reuse_headers name headers)
  if(NOT SONDE_FAST_BUILD)
    return()
  endif()
  # A precompiled header is valid only under the macros that it was made with.
  target_compile_definitions(${name} PRIVATE $<TARGET_PROPERTY:${headers},INTERFACE_COMPILE_DEFINITIONS>)
  target_include_directories(${name} SYSTEM PRIVATE $<TARGET_PROPERTY:${headers},INTERFACE_INCLUDE_DIRECTORIES>)
  if(NOT name STREQUAL headers)
    target_precompile_headers(${name} REUSE_FROM ${headers})
  endif()
endfunction()

# sonde_compile_as_one(TARGETS...): a unity build, which halves the time again by instantiating each template once.
# No two sources of such a target may use one file-local name. .ci/run builds this way, and so checks it.
function(sonde_compile_as_one)
  if(SONDE_FAST_BUILD)
    set_target_properties(${ARGN} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  endif()
endfunction()

# sonde_compile_by_folder(TARGETS...): the same for a large target of the present directory, in one part for each of its
# folders.
function(sonde_compile_by_folder)
  if(NOT SONDE_FAST_BUILD)
    return()
  endif()
  set_target_properties(${ARGN} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  foreach(name ${ARGN})
    get_target_property(sources ${name} SOURCES)
    foreach(source ${sources})
      cmake_path(GET source PARENT_PATH folder)
      cmake_path(GET folder FILENAME folder)
      set_source_files_properties(${source} PROPERTIES UNITY_GROUP in_${folder})
    endforeach()
  endforeach()
endfunction()

if(SONDE_FAST_BUILD)
  add_compile_options(-w) # Both ways of compiling make GCC warn of faults that are not there.

  sonde_precompiled_headers(sonde_tool_headers
    algorithm array charconv chrono cmath filesystem fmt/format.h functional map memory mutex numeric optional set span
    string unordered_map unordered_set variant vector)
  target_link_libraries(sonde_tool_headers PUBLIC fmt::fmt)

  sonde_precompiled_headers(sonde_runtime_headers algorithm array atomic optional span string_view utility)
  sonde_lives_in_program(sonde_runtime_headers)
endif()
