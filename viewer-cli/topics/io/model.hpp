#pragma once

// A run's system calls on files.

#include <cstdint>
#include <string>
#include <vector>

#include "common/schema/io.hpp"
#include "viewer-cli/model/analysis.hpp"

namespace sonde::viewer {

using IoOperation = schema::io::Operation;

struct IoAmounts {
  double calls = 0, bytes = 0, seconds = 0;

  IoAmounts& operator+=(const IoAmounts& other) {
    calls += other.calls;
    bytes += other.bytes;
    seconds += other.seconds;
    return *this;
  }
};

// One file, or a group whose name has a `*`.
struct IoFile {
  std::string name;
  bool is_group = false;
  std::size_t series = 0;
};

struct IoRequests : IoAmounts {
  std::size_t file = 0;
  const Thread* thread = nullptr;
  Node node = root_node;  // the root if no path was taken
  IoOperation operation = IoOperation::read;
  unsigned size_class = 0;
};

struct IoProfile {
  std::vector<IoFile> files;        // a long series is one of these
  std::vector<std::string> series;  // of files whose names differ only in numbers, as "out.*.dat"
  std::vector<IoRequests> requests;
};

IoProfile read_io(const Analysis& analysis);

// The end of a path, which is enough to know it by: "field.h5", or "*/U".
std::string_view brief_path(std::string_view path);

// What the calls on the path to a node go through.
struct IoRoute {
  Node mpi_io = root_node;  // the call of MPI-IO
  bool in_mpi = false, stdio = false, cpp_stream = false, hdf5 = false;

  std::string_view interface() const { return mpi_io != root_node ? "MPI-IO" : stdio ? "stdio" : "POSIX"; }
};
IoRoute route_to(const CallTree& tree, Node node);

// A function of the C library's that is little more than a system call on a file.
bool is_file_call(const Site& site);

}  // namespace sonde::viewer
