# Language level, warnings and optimisation for everything in the project.

# SONDE_PROCESSOR names the folder in hpcrun-like/arch.
string(REPLACE AMD64 x86_64 SONDE_PROCESSOR "${CMAKE_SYSTEM_PROCESSOR}")
string(REPLACE arm64 aarch64 SONDE_PROCESSOR "${SONDE_PROCESSOR}")
if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux" OR NOT SONDE_PROCESSOR MATCHES "^(x86_64|aarch64)$")
  message(FATAL_ERROR "Sonde runs on Linux for x86-64 and AArch64 only")
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
# Line tables are kept, so that Sonde can profile itself.
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -g1 -DNDEBUG")
set(CMAKE_C_FLAGS_RELEASE "-O2 -g1 -DNDEBUG")

# Designated initialisers leave out the members that keep their defaults.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -ffunction-sections -fdata-sections)
add_link_options(LINKER:--gc-sections LINKER:--as-needed)
if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  add_compile_options(-Wno-deprecated-declarations) # Clang 19 finds one inside libstdc++ 12's stable_sort.
endif()
if(SONDE_PROCESSOR STREQUAL aarch64)
  add_compile_options(-Wno-psabi) # GCC tells how its version 10 passed a pair of doubles.
endif()
if(SONDE_WERROR)
  add_compile_options(-Werror)
endif()

find_program(SONDE_CCACHE ccache)
if(SONDE_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER AND NOT SONDE_FAST_BUILD)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${SONDE_CCACHE})
  set(CMAKE_C_COMPILER_LAUNCHER ${SONDE_CCACHE})
endif()

option(SONDE_FUZZ "Instrument everything for libFuzzer; scripts/fuzz sets it" OFF)
if(SONDE_FUZZ)
  set(CMAKE_CXX_FLAGS_RELEASE "-O1 -gline-tables-only -D_GLIBCXX_ASSERTIONS")
  add_compile_options(-fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
endif()
