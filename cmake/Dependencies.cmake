# Libraries that several stages use. A stage finds those that it alone needs.

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(pugixml REQUIRED)
find_package(nlohmann_json REQUIRED)

# Only Boost's headers are used, and conda-forge's package of them has no file for CMake.
find_package(Boost 1.74 CONFIG QUIET)
if(NOT TARGET Boost::headers)
  find_path(SONDE_BOOST_INCLUDE_DIR boost/nowide/utf/utf.hpp REQUIRED)
  add_library(Boost::headers INTERFACE IMPORTED)
  target_include_directories(Boost::headers INTERFACE ${SONDE_BOOST_INCLUDE_DIR})
endif()
