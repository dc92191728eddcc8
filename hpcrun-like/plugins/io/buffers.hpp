// The system calls that stdio makes to fill and to empty its buffers.
//
// They do not come through the dynamic linker. But glibc makes them through two exported tables of functions,
// for narrow and for wide streams, and Sonde puts its own in their place. So a `putc` costs nothing more, and
// the counts are those of the kernel. A C library that has no such tables is left alone.
#pragma once

namespace sonde::runtime::io {

void watch_stream_buffers();

}  // namespace sonde::runtime::io
