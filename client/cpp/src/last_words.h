// The wait of a dying process for its events, where the daemon would die with it. The functions are
// async-signal-safe, and for any thread: they take none of the locks that the dying may hold.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <string>

#include "os/fd.h"

namespace tfeventd::queue {
class RingWriter;
}

namespace tfeventd::client {

class Connection;

// Something that last words wait for, as long as this object lives. A forked child does not.
class Awaited {
 public:
  // Until the daemon has written all that is in it.
  Awaited(const queue::RingWriter& ring, Connection& connection);
  // After the rings: until the uploader that listens at the path `socket` has hung up on `request`.
  Awaited(const std::string& socket, std::string request);
  Awaited(const Awaited&) = delete;
  Awaited& operator=(const Awaited&) = delete;
  ~Awaited();

  void tell_fate(int wait_status) const;
  bool has_backlog() const;
  bool is_upload() const { return ring_ == nullptr; }
  // The connection, or none if the uploader is gone.
  os::Fd ask_for_upload() const;

  struct Slot;

 private:
  const queue::RingWriter* const ring_ = nullptr;
  Connection* const connection_ = nullptr;
  const std::string folder_, name_, request_;
  Slot& slot_;  // Last: from then on a signal handler may use the others.
};

// Has the daemon log to the open runs that the process ends so. Last words then wait for that too.
void tell_fate(int wait_status);

// Returns when all is stored, or after kLongestLastWords, which the waits of one death share.
void say_last_words();
inline constexpr std::chrono::milliseconds kLongestLastWords{4500};

// Other threads run on meanwhile. What they log after the wait would be lost, and their exit would
// replace the death, so they are held. That ends by itself after kHoldAfterLastWords, since a
// process may survive after all; end_hold() says that it has.
inline constexpr std::chrono::milliseconds kHoldAfterLastWords{250};
void await_end_of_hold();
void end_hold();

// On the steady clock, or 0. Last words store it and then load each ring's `published`. A logging
// call stores that and then loads this. So they wait for its event, or else it does not return.
inline constinit std::atomic<int64_t> held_until{0};

// Made before a logging call takes its lock, so that it is held without.
struct HeldIfDying {
  ~HeldIfDying() {
    if (held_until.load(std::memory_order_seq_cst) != 0) [[unlikely]] {
      await_end_of_hold();
    }
  }
};

// Time spent in waits, of which one part in `kParts` of the time that passes is forgiven.
template <int kParts>
class WaitDebt {
 public:
  using Clock = std::chrono::steady_clock;

  Clock::duration at(Clock::time_point now) const {
    return std::max(Clock::duration(paid_at_.load()) - now.time_since_epoch(), {}) / kParts;
  }
  // Threads that wait side by side each set the same, and do not add up.
  void set(Clock::time_point now, Clock::duration debt) {
    paid_at_.store((now + kParts * debt).time_since_epoch().count());
  }

 private:
  std::atomic<int64_t> paid_at_{0};  // Orders nothing.
};

}  // namespace tfeventd::client
