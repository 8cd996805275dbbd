#pragma once

#include <tfeventd/error.h>
#include <tfeventd/options.h>

#include <atomic>
#include <chrono>
#include <optional>
#include <set>
#include <string>

#include "os/mutex.h"

namespace tfeventd::client {

// Options, with the environment's values and the defaults filled in.
struct Behaviour {
  // Throws Error if a variable has a bad value.
  explicit Behaviour(const Options& options);

  std::optional<WhenFull> when_full;  // If empty, the daemon's config decides.
  std::chrono::milliseconds timeout;
  std::chrono::milliseconds block_timeout;
  std::function<void(std::string_view)> on_warning;
  std::function<void()> on_wait;
};

void print_warning(std::string_view message);

inline Error closed_error(const std::string& label) {
  return {Error::Code::kClosed, "the writer of " + label + " is closed: open a new one"};
}

// One writer's run on one process's link.
class Channel {
 public:
  Channel(std::string run_label, Behaviour chosen)
      : label(std::move(run_label)), behaviour(std::move(chosen)) {}

  // For any thread that does not hold the link's mutex.
  void warn(std::string_view message);
  void warn_once(std::string_view key, std::string_view message);

  // After this returns, on_warning is not called again: what it refers to may be gone.
  void mute();

  const std::string label;  // Such as: run "exp1"
  const Behaviour behaviour;

  std::atomic<uint64_t> dropped{0};  // Read without a lock, and orders nothing.

  // These are guarded by the link's mutex.
  uint32_t handle = 0;
  uint64_t opened_at = 0;  // The number of its first request. Earlier ones are another channel's.
  bool closed = false;
  bool has_events = false;
  bool has_died = false;
  uint64_t dropped_and_reported = 0;
  std::optional<Error> first_refusal;  // Of those that have not been thrown yet.
  uint64_t refusals = 0;

 private:
  os::Mutex warning_mutex_;
  std::set<std::string, std::less<>> warned_ GUARDED_BY(warning_mutex_);
  bool muted_ GUARDED_BY(warning_mutex_) = false;
};

}  // namespace tfeventd::client
