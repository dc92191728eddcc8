sonde_unit_test(common_test SOURCES common_test.cpp USES sonde_common)
