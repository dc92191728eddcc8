// Requests, from the call that makes them to the one that completes them.
//
// What a receive brings is known from its status, and is charged to the call path that posted it. A
// persistent request is charged to each path that starts it.
#pragma once

#include <optional>

#include "hpcrun-like/plugins/mpi/operations.hpp"
#include "hpcrun-like/plugins/mpi/records.hpp"

namespace sonde::runtime::mpi {

// A call that has succeeded, while its thread is in Sonde.
struct Outcome {
  const Abi& abi;
  const Call& call;
  const Recording& recording;
  CallSite* site;  // null if the call is not measured
  Operations operations;
};

inline constinit std::atomic<std::uint64_t> last_request_serial = 0;

void add_request(const Outcome& outcome, const Transfer& transfer, Part& part);
void start_requests(const Outcome& outcome);

// Until then no status need be asked whether its request was cancelled.
void note_cancelling();

// This comes before the call, which clears the handle.
void forget_request(Word handle);

// For the helper: an active request's part, and its send if it is an exchange. None if the handle is not
// known, or the table is in use.
std::optional<std::array<Part, 2>> peek_at_request(Word handle);

// Around a wait or a test. It notes the handles while they still exist, and gives the call room for statuses
// if the program wants none.
class Completion {
 public:
  // `last_serial` is from before the call.
  Completion(const Abi& abi, const Call& call, std::uint64_t last_serial);
  Completion(const Completion&) = delete;
  ~Completion();

  // Unless it was a test that found nothing.
  void finish(const Outcome& outcome) const;

 private:
  static constexpr std::size_t few = 64;
  static constexpr std::size_t room_for_each = sizeof(Word) + largest_status;

  void complete(const Outcome& outcome, int index, int status_index) const;

  int count_ = 0;
  std::uint64_t last_serial_ = 0;
  Word* handles_ = nullptr;
  Word statuses_ = 0;
  Word room_[few * room_for_each / sizeof(Word)];
};

}  // namespace sonde::runtime::mpi
