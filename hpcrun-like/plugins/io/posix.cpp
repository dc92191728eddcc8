// Reads and writes of file descriptors.
#include "hpcrun-like/plugins/io/wrapper.hpp"

namespace sonde::runtime::io {
namespace {

using enum Direction;

template <SymbolName Name, Direction Way>
Word moves(const Words& words) {
  const Operation operation(in_c_library<Name>);
  const Word result = pass_on<Name>(words);
  operation.moved(Way, result);
  return result;
}

template <SymbolName Name>
Word copies(const Words& words) {
  const Operation operation(in_c_library<Name>);
  const Word result = pass_on<Name>(words);
  operation.copied(result);
  return result;
}

template <SymbolName Name>
Word flushes(const Words& words) {
  const Operation operation(in_c_library<Name>);
  const Word result = pass_on<Name>(words);
  operation.flushed();
  return result;
}

}  // namespace

// clang-format off
WRAP(read, moves, in)         WRAP(__read_chk, moves, in)   WRAP(readv, moves, in)
WRAP(pread, moves, in)        WRAP(__pread_chk, moves, in)  WRAP(preadv, moves, in)   WRAP(preadv2, moves, in)
WRAP(pread64, moves, in)      WRAP(__pread64_chk, moves, in) WRAP(preadv64, moves, in) WRAP(preadv64v2, moves, in)

WRAP(write, moves, out)       WRAP(writev, moves, out)
WRAP(pwrite, moves, out)      WRAP(pwritev, moves, out)     WRAP(pwritev2, moves, out)
WRAP(pwrite64, moves, out)    WRAP(pwritev64, moves, out)   WRAP(pwritev64v2, moves, out)

WRAP(sendfile, copies)        WRAP(sendfile64, copies)      WRAP(copy_file_range, copies)
WRAP(fsync, flushes)          WRAP(fdatasync, flushes)
// clang-format on

}  // namespace sonde::runtime::io
