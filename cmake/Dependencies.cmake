# Libraries that several stages use. A stage finds those that it alone needs.

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(pugixml REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(Boost 1.74 CONFIG REQUIRED)
