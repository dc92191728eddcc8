#pragma once

#include <cstddef>
#include <functional>

namespace sonde {

// The number of cores that this process may run on.
unsigned allowed_cores();

// Calls `work(item, worker)` for each item below `count`, handing items out in order to `threads` workers
// numbered from 0. The first exception stops the hand-out and is rethrown.
void parallel_for(std::size_t count, unsigned threads,
                  const std::function<void(std::size_t, unsigned)>& work);

// The same for items that take microseconds: they are handed out by the hundred, and few start no thread.
void parallel_for_light(std::size_t count, unsigned threads,
                        const std::function<void(std::size_t, unsigned)>& work);

}  // namespace sonde
