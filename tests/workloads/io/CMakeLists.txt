sonde_workload(awkward_io awkward.c)
sonde_workload(small_calls small_calls.c)
sonde_workload(streams streams.cpp)
