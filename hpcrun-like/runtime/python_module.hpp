// What a Python process needs beyond its frames.
#pragma once

namespace sonde::python {

// Lets the interpreter import the `sonde` module from this directory, unless that is null.
void prepare_process(const char* module_directory);

// In the parent.
void note_fork();

}  // namespace sonde::python
