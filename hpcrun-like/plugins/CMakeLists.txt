sonde_plugin(waits SOURCES waits.cpp)
if(TARGET sonde_papi)
  sonde_plugin(papi SOURCES papi.cpp USES sonde_papi)
endif()
