#pragma once

#include <tfeventd/writer.h>

#include <atomic>
#include <exception>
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
  void end(Ending ending, std::string_view cause);
  void close(bool even_if_lagging = true);
  uint64_t dropped() const;

 private:
  Binding& rebind();
  void end_before_closing(const Binding& current);
  std::unique_ptr<Binding> bind(const client::Endpoint& endpoint, const protocol::Welcome* known);

  protocol::OpenRequest open_;
  std::string mount_;  // Empty for a run that the daemon places.
  const std::string label_;
  const client::Behaviour behaviour_;
  // What was under way when the run was opened is not the end of its job.
  const int thrown_at_open_ = std::uncaught_exceptions();
  const std::exception_ptr caught_at_open_ = std::current_exception();
  const bool is_lazy_ = open_.lazy;
  const bool marks_end_ = open_.marks_end;
  std::atomic<Binding*> binding_{nullptr};  // Owned.
  std::atomic<bool> closed_{false};         // The channel's own flag decides a race with a call.
};

}  // namespace tfeventd
