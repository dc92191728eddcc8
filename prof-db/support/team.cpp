#include "prof-db/support/team.hpp"

#include <bit>
#include <new>
#include <stdexcept>

#include "common/error.hpp"

namespace sonde::prof {
namespace {

// The message of what `step` throws, or nothing.
std::string failure_of(const std::function<void()>& step) {
  try {
    step();
    return {};
  } catch (const std::bad_alloc&) {
    return "out of memory; try a smaller --memory, fewer threads, or more nodes under mpirun";
  } catch (const std::exception& error) {
    return error.what();
  }
}

}  // namespace

void Team::together(const std::function<void()>& step) { agree(failure_of(step)); }

void Team::on_leader(const std::function<void()>& step) { agree(leads() ? failure_of(step) : ""); }

void Team::agree(std::string failure) {
  reduce(failure, [](std::string& first, std::string other) {
    if (first.empty()) first = std::move(other);
  });
  broadcast(failure);
  if (!failure.empty()) throw SharedError(failure);
}

void Team::reduce_bytes(const std::function<std::string()>& give,
                        const std::function<void(std::string_view)>& absorb) {
  for (unsigned distance = 1; distance < size_; distance *= 2) {
    if ((member_ & distance) != 0) return send(member_ - distance, give());
    if (member_ + distance < size_) absorb(receive(member_ + distance));
  }
}

void Team::broadcast_bytes(std::string& bytes) {
  const unsigned reach = leads() ? std::bit_ceil(size_) : 1U << std::countr_zero(member_);
  if (!leads()) bytes = receive(member_ - reach);
  for (unsigned distance = reach / 2; distance > 0; distance /= 2) {
    if (member_ + distance < size_) send(member_ + distance, bytes);
  }
}

void Team::send(unsigned /*member*/, std::string_view /*bytes*/) {
  throw std::logic_error("a team of one has nobody to send to");
}

std::string Team::receive(unsigned /*member*/) { throw std::logic_error("a team of one has nobody to hear"); }

}  // namespace sonde::prof
