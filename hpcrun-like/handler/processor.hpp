#pragma once

#include <ucontext.h>

#include "hpcrun-like/handler/thread.hpp"

namespace sonde::runtime {

// At a sample: writes the rows of common/schema/processor.hpp.
void record_processor(Thread& thread, Item item, const ucontext_t& context, std::uint64_t weight_ns);

}  // namespace sonde::runtime
