#pragma once

#include <functional>
#include <iterator>
#include <string>
#include <string_view>
#include <vector>

#include "common/error.hpp"
#include "prof-db/support/packing.hpp"

namespace sonde::prof {

// An error that every member has thrown, so that none is left waiting.
class SharedError : public Error {
 public:
  using Error::Error;
};

// The processes that build one database. This class is a team of one; MPI overrides `send` and `receive`.
// Every member calls the other methods in the same order. Member 0 leads.
class Team {
 public:
  Team() = default;
  Team(unsigned member, unsigned size) : member_(member), size_(size) {}
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;
  virtual ~Team() = default;

  unsigned member() const { return member_; }
  unsigned size() const { return size_; }
  bool leads() const { return member_ == 0; }

  // Runs a step in which no member talks to another. If it throws on any member, it throws on all.
  void together(const std::function<void()>& step);
  void on_leader(const std::function<void()>& step);

  // Up a binomial tree: the leader ends with everything, and `absorb` sees the members in rising order.
  void reduce_bytes(const std::function<std::string()>& give,
                    const std::function<void(std::string_view)>& absorb);
  void broadcast_bytes(std::string& bytes);

  template <class Value, class Combine>
  void reduce(Value& value, Combine combine) {
    reduce_bytes([&] { return pack(value); },
                 [&](std::string_view bytes) { combine(value, unpack<Value>(bytes)); });
  }

  template <class Value>
  void broadcast(Value& value) {
    if (size_ == 1) return;
    std::string bytes = leads() ? pack(value) : "";
    broadcast_bytes(bytes);
    if (!leads()) value = unpack<Value>(bytes);
  }

  // Leaves the leader with all members' elements, in the members' order.
  template <class Sequence>
  void gather(Sequence& sequence) {
    reduce(sequence, [](Sequence& all, Sequence more) {
      all.insert(all.end(), std::make_move_iterator(more.begin()), std::make_move_iterator(more.end()));
    });
  }

  template <class Sequence>
  void gather_to_all(Sequence& sequence) {
    gather(sequence);
    broadcast(sequence);
  }

 protected:
  virtual void send(unsigned member, std::string_view bytes);
  virtual std::string receive(unsigned member);

 private:
  void agree(std::string failure);

  unsigned member_ = 0;
  unsigned size_ = 1;
};

}  // namespace sonde::prof
