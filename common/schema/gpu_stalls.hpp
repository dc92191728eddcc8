// Why a sampled GPU instruction waited, in HPCToolkit's classes.
#pragma once

#include <string_view>

namespace sonde::schema::gpu {

struct Stall {
  std::string_view code;  // follows `stall_prefix` in a metric's name
  std::string_view words;
};

namespace stalls {

inline constexpr Stall none{"NONE", ""}, global_memory{"GMEM", "global memory"}, memory{"MEM", "memory"},
    texture{"TMEM", "texture"}, constant_memory{"CMEM", "constant memory"},
    throttle{"MTHR", "memory throttle"}, dependency{"IDEP", "dependency"}, fetch{"IFET", "instruction fetch"},
    barrier{"SYNC", "barrier"}, pipe{"PIPE", "busy pipe"}, not_selected{"NSEL", "not selected"},
    sleep{"SLP", "sleep"}, unknown{"INV", "unknown"}, other{"OTHR", "other"};

inline constexpr Stall all[] = {global_memory, memory,  texture, constant_memory, throttle, dependency,
                                fetch,         barrier, pipe,    not_selected,    sleep,    unknown,
                                other};

}  // namespace stalls
}  // namespace sonde::schema::gpu
