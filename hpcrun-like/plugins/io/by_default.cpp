// Without -e IO: only system calls are counted, and their paths are taken at a thinned rate.
#include "hpcrun-like/plugins/io/call.hpp"

void sonde_plugin_start() { sonde::runtime::io::start_counting(/*has_metrics=*/false); }
