#pragma once

#include <tfeventd/writer.h>

#include <atomic>
#include <memory>

#include "link.h"

namespace tfeventd {

// Which run a writer logs to, and its channel in this process: a forked child gets its own on first
// use. For any thread.
class __attribute__((visibility("hidden"))) Writer::State {
 public:
  struct Binding {
    std::shared_ptr<client::Link> link;
    std::shared_ptr<client::Channel> channel;
    std::unique_ptr<Binding> inherited;  // The parent's; another thread may still be looking at it.
    std::atomic<bool> unbound{false};    // Whoever sets it releases the link.
  };

  // Opens the run.
  State(protocol::OpenRequest open, const Options& options);
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  ~State();

  // Throws if the writer is closed.
  Binding& binding() {
    Binding* current = own_binding();
    return current != nullptr ? *current : rebind();
  }

  // Null if the writer is closed, or has not been used in this process.
  Binding* own_binding() {
    // Pairs with the exchange in rebind().
    Binding* current = binding_.load(std::memory_order_acquire);
    const bool usable = !closed_.load(std::memory_order_relaxed) && !current->link->inherited();
    return usable ? current : nullptr;
  }

  void purge(int64_t step);
  void close(bool even_if_lagging = true);
  uint64_t dropped() const;

 private:
  Binding& rebind();
  std::unique_ptr<Binding> bind(const client::Endpoint& endpoint, const protocol::Welcome* known);

  protocol::OpenRequest open_;
  std::string mount_;  // Empty for a run that the daemon places.
  const std::string label_;
  const client::Behaviour behaviour_;
  std::atomic<Binding*> binding_{nullptr};  // Owned.
  std::atomic<bool> closed_{false};         // The channel's own flag decides a race with a call.
};

}  // namespace tfeventd
