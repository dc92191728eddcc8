// Requests whose bytes are not known, or do not move, when they are made.
//
// What a receive brings is known from its status, and is charged to the call path that posted it. A
// persistent request is charged to each path that starts it.
#pragma once

#include <span>

#include "hpcrun-like/plugins/mpi/records.hpp"

namespace sonde::runtime::mpi {

// These follow a call that has succeeded. `site` is null if the call is not recorded.
void add_request(const Abi& abi, const Call& call, const Transfer& transfer, const CallSite* site);
void start_requests(const Abi& abi, const Call& call, const CallSite& site);

// This comes before the call, which clears the handle.
void forget_request(Word handle);

// Around a wait or a test. It notes the receives among the requests while their handles still exist, and
// gives the call room for statuses if the program wants none.
class Completion {
 public:
  Completion(const Abi& abi, const Call& call);
  Completion(const Completion&) = delete;
  ~Completion();

  // After the call has succeeded.
  void finish(const Recording& recording);

 private:
  struct Receive {
    Word handle;  // 0 for a request that is no receive
    std::uint64_t serial;
    Place place;
    const Function* function;
  };

  static constexpr std::size_t few = 16;
  static constexpr std::size_t largest_status = 24;

  void complete(const Recording& recording, int index, int status_index);

  const Abi& abi_;
  const Call& call_;
  std::span<Receive> receives_;  // one for each request, or none
  Word statuses_ = 0;
  void* allocated_ = nullptr;
  alignas(Receive) std::byte room_[few * (sizeof(Receive) + largest_status)];
};

}  // namespace sonde::runtime::mpi
