sonde_unit_test(viewer_test SOURCES viewer_test.cpp USES sonde_views)
