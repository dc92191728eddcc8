# In an ordinary build each target is a test, on a fixed series of damaged seeds. scripts/fuzz makes a build with
# SONDE_FUZZ, in which the same targets are libFuzzer's, under AddressSanitizer and UBSan.

sonde_library(sonde_fuzz SOURCES fuzz.cpp USES sonde_test_support)
add_library(sonde_fuzz_seeded OBJECT seeded_main.cpp)
add_library(sonde_fuzz_libfuzzer OBJECT libfuzzer_main.cpp)
target_link_libraries(sonde_fuzz_seeded PUBLIC sonde_fuzz)
target_link_libraries(sonde_fuzz_libfuzzer PUBLIC sonde_fuzz)
add_custom_target(fuzzers)

# sonde_fuzzer(NAME USES libraries... [MUTATIONS count]): the program fuzz-NAME, from NAME.cpp.
function(sonde_fuzzer name)
  cmake_parse_arguments(ARG "" "MUTATIONS" "USES" ${ARGN})
  add_executable(fuzz-${name} ${name}.cpp)
  target_link_libraries(fuzz-${name} PRIVATE ${ARG_USES})
  add_dependencies(fuzzers fuzz-${name})
  if(SONDE_FUZZ)
    target_link_libraries(fuzz-${name} PRIVATE sonde_fuzz_libfuzzer)
    target_link_options(fuzz-${name} PRIVATE -fsanitize=fuzzer)
  else()
    target_link_libraries(fuzz-${name} PRIVATE sonde_fuzz_seeded)
    target_compile_options(fuzz-${name} PRIVATE -O0 -g0)
    add_test(NAME fuzz-${name} COMMAND fuzz-${name} ${ARG_MUTATIONS})
    set_tests_properties(fuzz-${name} PROPERTIES TIMEOUT 120)
  endif()
endfunction()

sonde_fuzzer(builder USES sonde_builder sonde_test_profiles MUTATIONS 300)
sonde_fuzzer(cfi USES sonde_unwind)
sonde_fuzzer(database USES sonde_database)
sonde_fuzzer(hpcrun USES sonde_test_profiles)
sonde_fuzzer(hpcrun_names USES sonde_test_profiles)
sonde_fuzzer(legacy USES sonde_test_profiles)
sonde_fuzzer(measurement USES sonde_test_profiles)
