// The process's measurement file.
//
// On a local disk each block is a shared mapping, so whatever a thread has recorded survives SIGKILL with no
// further work. Network file systems make no such promise. There blocks are plain memory, and the background
// thread writes the pages that changed. Both give the same file.
#pragma once

#include "hpcrun-like/format/layout.hpp"
#include "hpcrun-like/handler/record.hpp"

namespace sonde::runtime {

// Adds to the records of the process itself, which have a fixed amount of room.
void add_process_record(const RecordParts& record);
void add_note(std::string_view text);

enum class FileState : std::uint8_t { closed, opening, open, failed };

// Creates the file if this is the first call. It never waits: `opening` means that another thread is at it.
FileState open_file();

// Null until the file is open.
measurement::FileHeader* file_header();
std::string_view path_of_file();

// Null if the disk has no room, or the file is gone.
measurement::BlockHeader* allocate_block(measurement::Stream stream, std::uint32_t profile,
                                         std::uint64_t first, std::uint32_t size);

// Gives up the memory of a block that will not be touched again.
void retire_block(measurement::BlockHeader* block);

// Writes what has changed in buffered blocks. Only in a private task.
void flush_blocks();

// Gives the warning for a failure met in a private task, which has no standard error.
void report_storage_failure();

// Completes the file, when the process ends or execs.
void finish_file(measurement::Ending ending, int exit_status);

// After an exec that failed.
void reopen_file();

// False if there is none.
bool remove_file();

// In the child of a fork: the file is the parent's.
void forget_file();

// Writing past the limit on file sizes raises SIGXFSZ.
bool may_grow_file_to(std::uint64_t size);

}  // namespace sonde::runtime
