sonde_library(sonde_driver SOURCES commands.cpp USES sonde_base)

add_executable(sonde main.cpp)
target_link_libraries(sonde PRIVATE sonde_driver)
set_target_properties(sonde PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
sonde_link_for_fast_start(sonde)
install(TARGETS sonde DESTINATION bin)
