#pragma once

// Threads that do the same at the same place, and the words for them.

#include <string>

#include "viewer-cli/topics/hangs/diagnosis.hpp"

namespace sonde::viewer::hangs {

SONDE_NAMED_ENUM(Doing, doing_names, died, in_call, polling, blocked, running, unseen, ended)

struct Sighting {
  const ThreadPlace* place = nullptr;
  Doing doing = Doing::unseen;
  Node node = root_node;
  double seconds = 0;              // for which it has been there, at least
  const OpenCall* call = nullptr;  // that it is in

  // The one that says most of what it waits for, or null.
  const Operation* operation() const {
    return call != nullptr && !call->awaited.empty() ? call->awaited.data() : nullptr;
  }
};

Sighting sighting_of(const Diagnosis& job, const ThreadPlace& place);

// Its threads have the same path through the user's code. Of a thread that runs, the last line is left out.
struct Group {
  std::vector<Sighting> members;
  Numbers ranks, thread_numbers;
  double shortest = 0, longest = 0;

  const Sighting& first() const { return members.front(); }
};

// Those with the fewest ranks come first. One that has long been at a place is apart from those that pass it.
std::vector<Group> group_threads(const Diagnosis& job, const Places& places);

// "ranks 0-510", "rank 3 threads 1-2".
std::string who(const Diagnosis& job, const Group& group);
// "in MPI_Recv from rank 0, tag 7, on MPI_COMM_WORLD", "blocked on a lock of thread 2".
std::string what(const Diagnosis& job, const Group& group);
// "at halo (solver.c:12)", or empty.
std::string where(const Diagnosis& job, Node node);
// "main (solver.c:40) › halo (solver.c:12) › MPI_Recv".
std::string path_to(const Diagnosis& job, Node node, bool with_libraries);

std::string call_name(const Diagnosis& job, const OpenCall& call);
std::string communicator_name(const Diagnosis& job, const Operation& operation);
// The rank in the job of the operation's peer or root.
std::optional<std::uint32_t> peer_of(const Diagnosis& job, const Operation& operation);
// Of one that was stopped: "SIGTERM".
std::string what_stopped(const ProcessState& process);
// "crashed with SIGSEGV", "called MPI_Abort with code 3".
std::string how_it_ended(const ProcessState& process);

std::string with_capital(std::string text);

}  // namespace sonde::viewer::hangs
