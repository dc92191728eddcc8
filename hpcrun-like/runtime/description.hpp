#pragma once

namespace sonde::runtime {

// Records the host, the program, its command line and its CPU binding.
void describe_process(char* const* arguments);

}  // namespace sonde::runtime
