// For plug-ins that define the functions of a library which the program may lack, such as MPI. A program that
// tests a weak reference would take the plug-in for that library, so the reference is made null again.
#pragma once

namespace sonde::runtime {

// In all that is loaded now, for the functions that `find` does not find. It is done once at start-up anyway.
void restore_weak_references(void* (*find)(const char* name));

}  // namespace sonde::runtime
