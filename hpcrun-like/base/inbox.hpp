#pragma once

#include <atomic>
#include <utility>

namespace sonde::runtime {

// Any thread or signal handler adds to it without a lock. A Node has a member `Node* next`.
template <class Node>
class Inbox {
 public:
  bool empty() const { return newest_.load(std::memory_order_relaxed) == nullptr; }

  void add(Node& node) {
    node.next = newest_;
    while (!newest_.compare_exchange_weak(node.next, &node)) continue;
  }

  // As a list, oldest first.
  Node* take_all() {
    Node* oldest = nullptr;
    for (Node* node = newest_.exchange(nullptr); node != nullptr;)
      oldest = std::exchange(node, std::exchange(node->next, oldest));
    return oldest;
  }

 private:
  std::atomic<Node*> newest_ = nullptr;
};

}  // namespace sonde::runtime
