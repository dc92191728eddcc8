#include "hpcrun-like/store/notes.hpp"

#include <poll.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include "hpcrun-like/base/arena.hpp"
#include "hpcrun-like/base/inbox.hpp"
#include "hpcrun-like/store/process.hpp"

namespace sonde::runtime {
namespace {

using measurement::RecordTag;

constexpr int standard_error = 2;

ProcessRecord* description = nullptr;
ProcessRecord** description_end = &description;
constinit Inbox<ProcessRecord> notes;
constinit Inbox<ProcessRecord> unsaid;

ProcessRecord* keep(const RecordParts& record) {
  auto* memory = static_cast<char*>(keep_memory(offsetof(ProcessRecord, header) + record.size()));
  if (memory != nullptr) record.write(memory + offsetof(ProcessRecord, header));
  return reinterpret_cast<ProcessRecord*>(memory);
}

// A closed pipe would raise SIGPIPE, and a full one would block.
bool can_write_to_stderr() {
  struct stat now{};
  pollfd readiness{standard_error, POLLOUT, 0};
  timespec no_wait{};
  return system_call(SYS_fstat, standard_error, &now) == 0 && now.st_dev == process.stderr_device &&
         now.st_ino == process.stderr_inode &&
         system_call(SYS_ppoll, &readiness, 1, &no_wait, nullptr) == 1 && readiness.revents == POLLOUT &&
         (!S_ISREG(now.st_mode) || may_grow_file_to(now.st_size + 4096));
}

iovec piece(std::string_view text) { return {const_cast<char*>(text.data()), text.size()}; }

bool say(std::string_view message) {
  if (configuration.is_automatic) return true;
  if (!can_write_to_stderr()) return false;
  Text<48> prefix;
  prefix.assign("sonde: warning: ");
  if (configuration.has_rank) prefix.append("rank ", configuration.rank, ": ");
  const iovec line[] = {piece(prefix.view()), piece(message), piece("\n")};
  return system_call(SYS_writev, standard_error, line, std::size(line)) > 0;
}

void say_later(std::string_view message) {
  if (ProcessRecord* kept = keep({RecordTag::note, {message}})) unsaid.add(*kept);
}

}  // namespace

void add_process_record(const RecordParts& record) {
  if ((*description_end = keep(record)) != nullptr) description_end = &(*description_end)->next;
}

const ProcessRecord* first_process_record() { return description; }

void add_note(std::string_view text) {
  process.has_exact_data = true;
  if (ProcessRecord* kept = keep({RecordTag::note, {text}})) notes.add(*kept);
}

void warn(std::string_view message) {
  add_note(message);
  if (!say(message)) say_later(message);
}

void warn_from_helper(std::string_view message) {
  add_note(message);
  say_later(message);
}

void say_late_warnings() {
  if (unsaid.empty() || !can_write_to_stderr()) return;
  for (const ProcessRecord* one = unsaid.take_all(); one != nullptr; one = one->next)
    say(reinterpret_cast<const char*>(&one->header + 1));
}

ProcessRecord* take_new_notes() { return notes.take_all(); }

void forget_notes() {
  notes.take_all();
  unsaid.take_all();
}

}  // namespace sonde::runtime
