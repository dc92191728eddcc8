sonde_unit_test(measurement_test SOURCES format_test.cpp USES sonde_measurement)
sonde_unit_test(event_source_test SOURCES source_test.cpp)
sonde_unit_test(unwinder_test SOURCES unwinder_test.cpp USES sonde_unwind)
sonde_unit_test(gpu_test SOURCES gpu_test.cpp USES sonde_gpu_analysis)
