// The runtime's side of the Python module `sonde`.
#pragma once

namespace sonde::python {

// If the program is Python or is linked with it, puts the module's directory at the end of PYTHONPATH.
void prepare_process(const char* module_directory);

}  // namespace sonde::python
