// Reading and writing the blocks of timelines and of readings.
#pragma once

#include <span>
#include <string>

#include "hpcrun-like/format/stored.hpp"

namespace sonde::measurement {

// `node_of` has each item's node, and a number that is no path's for one that was dropped.
Timeline read_timeline(Bytes stored, std::span<const std::uint32_t> node_of, StoredProcess& file);

// A wait that has not ended is not in the block yet. Times count from the process's start.
void add_open_wait(Timeline& timeline, schema::timeline::Point point, std::uint64_t from_ns,
                   std::uint64_t to_ns);

void read_readings(Bytes stored, Process& process);

// The items of their blocks; empty if there is nothing to hold.
std::string serialise(const Timeline& timeline);
std::string serialise_readings(const Process& process);

}  // namespace sonde::measurement
