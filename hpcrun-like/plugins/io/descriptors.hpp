// Which file a descriptor stands for. One that the program opens gets the name that it gave, and any other
// the name that /proc has when it is first used. Sonde never makes a call on a descriptor itself.
#pragma once

#include "hpcrun-like/plugins/io/file_names.hpp"

namespace sonde::runtime::io {

inline constinit FileNames file_names{};

// A socket or an event, once it has been used.
bool is_no_file(int descriptor);

// These give FileId::none for what is not counted. A descriptor may not be valid unless `has_worked`.
FileId file_of(int descriptor, bool has_worked);
FileId name_descriptor(int descriptor, int directory, const char* path);

// It is closed or replaced. Returns the file that it was known to be.
FileId forget_descriptor(int descriptor);
void forget_descriptors(unsigned first, unsigned last);

}  // namespace sonde::runtime::io
