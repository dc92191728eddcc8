// A thread's counts of system calls, by file, size and call path.
//
// Every call is counted, but a walk of the stack can cost ten times as much as the call. So calls are sorted
// into sites by what is free to know: the file, the operation, the size, the return address and the depth of
// the stack. A site's path is taken at its first call and then ever more seldom, at random, and the calls
// between go to the path that was seen last. That is exact for a site with one path, and an estimate for one
// with several, such as two lines of a Python script that write alike to one file.
#pragma once

#include "common/schema/io.hpp"
#include "hpcrun-like/plugins/io/file_names.hpp"
#include "hpcrun-like/plugins/support/recording.hpp"

namespace sonde::runtime::io {

struct Request {
  FileId file;
  schema::io::Operation operation;
  std::uint64_t bytes;
  std::uint64_t ns;
};

struct Caller {
  const void* callee;
  std::uint64_t mark;  // the same for calls from one place
  bool has_stack_room;
};

void tally(const Recording& recording, const Request& request, const Caller& caller);
// For a call whose path has been taken.
void tally(const Recording& recording, const Request& request, Item path);

}  // namespace sonde::runtime::io
