// Carries warnings from the library's threads, which must never take the GIL, to the job's next
// call. It has no lock, so a fork cannot leave it locked.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace tfeventd::python {

class WarningQueue {
 public:
  void push(std::string_view message) {
    auto* node = new Node{std::string(message), newest_.load()};
    while (!newest_.compare_exchange_weak(node->older, node)) {
    }
    if (printing_.load()) print();
  }

  bool empty() const { return newest_.load(std::memory_order_relaxed) == nullptr; }

  // Oldest first.
  std::vector<std::string> take() {
    std::vector<std::string> messages;
    std::unique_ptr<Node> node(newest_.exchange(nullptr));
    for (; node; node.reset(node->older)) messages.push_back(std::move(node->message));
    std::ranges::reverse(messages);
    return messages;
  }

  // For the end of the interpreter, after which no call would take them.
  void print_from_now_on() {
    printing_.store(true);
    print();
  }

 private:
  struct Node {
    std::string message;
    Node* older;
  };

  void print() {
    for (const auto& message : take()) std::fprintf(stderr, "tfeventd: %s\n", message.c_str());
  }

  // push() writes the first and reads the second, print_from_now_on() the reverse, both in
  // sequentially consistent order: one of them sees each message.
  std::atomic<Node*> newest_ = nullptr;
  std::atomic<bool> printing_ = false;
};

}  // namespace tfeventd::python
