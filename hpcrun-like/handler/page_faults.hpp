// A tick that finds a thread in a page fault is a sample of the instruction that faulted.
#pragma once

#include "hpcrun-like/handler/thread.hpp"

namespace sonde::runtime {

// For such a sample, on the thread itself.
void charge_page_faults(Thread& thread, Item item, std::uint64_t weight_ns);

}  // namespace sonde::runtime
