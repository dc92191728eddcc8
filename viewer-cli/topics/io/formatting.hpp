#pragma once

// The time that goes to turning numbers into the text of files, and back. No call is counted for this: the
// functions that do it are known by their names in the samples.

#include <map>
#include <vector>

#include "viewer-cli/topics/io/model.hpp"

namespace sonde::viewer {

// What one function of the user's formats, or parses.
struct Formatting {
  IoOperation operation = IoOperation::write;
  Node line = root_node;  // of the user's, that costs most
  Node call = root_node;  // the costliest that it leads to
  Extent extent;          // without the system calls
  double seconds = 0;     // on a CPU, in all threads
  std::map<std::size_t, double> bytes_by_file;
  double bytes = 0;
};

// The costliest first. Text that cannot be traced to a file is left out.
std::vector<Formatting> find_formatting(const Analysis& analysis, const IoProfile& profile);

}  // namespace sonde::viewer
