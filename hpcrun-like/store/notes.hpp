// The records of the process itself: its description, and what the runtime has to tell the user.
#pragma once

#include <string_view>

#include "hpcrun-like/store/record.hpp"

namespace sonde::runtime {

struct ProcessRecord {
  ProcessRecord* next;
  measurement::RecordHeader header;  // with its body following
};

// Only at start-up. Every file that this program image makes, in its children too, starts with these.
void add_process_record(const RecordParts& record);
const ProcessRecord* first_process_record();

// These three are safe in any thread and in the handler.
void add_note(std::string_view text);

// A note, and one line on standard error if that is still what it was.
void warn(std::string_view message);

// For the helper thread, which has no standard error. A thread of the program's says it later.
void warn_from_helper(std::string_view message);
void say_late_warnings();

// The notes that were added since the last call, as a list.
ProcessRecord* take_new_notes();

// In the child of a fork: they are the parent's.
void forget_notes();

}  // namespace sonde::runtime
