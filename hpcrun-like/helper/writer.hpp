// The process's measurement file, on the helper thread.
#pragma once

#include <string_view>

#include "hpcrun-like/format/layout.hpp"

namespace sonde::runtime {

struct StartUpWaits;

// Before the helper starts.
void note_start_up_waits(const StartUpWaits& waits);

// Returns when the next write is due.
std::uint64_t write_if_due();
void write_at_once();

// For rows that are worked out only when they are about to be written.
inline void (*before_write)() = nullptr;

// Completes the file, when the process ends or execs.
void finish_measurement(measurement::Ending ending, int exit_status);

// After an exec that failed.
void resume_measurement();

// A child gets a file only once it has something to tell. Any thread may ask.
bool deserves_file();

// For a process that is about to end, which would stop the helper in the middle of making a file. True if it
// deserves none, and then none is begun until `allow_file`.
bool forgo_file();
void allow_file();

// It is opened again when it is needed.
void close_file();

// In the child of a fork: the file is the parent's.
void forget_file();

std::string_view path_of_file();

}  // namespace sonde::runtime
