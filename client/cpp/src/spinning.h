#pragma once

#include <algorithm>
#include <chrono>

namespace tfeventd::client {

// Decides whether a flush spins before it sleeps. On an idle machine that halves its time, since
// its thread need not be woken again. On a busy one it keeps the daemon from the very processor
// that the answer needs, so spins that were in vain make the next ones rare. For one thread at a
// time.
class Spinning {
 public:
  // A healthy disk answers within this.
  static constexpr std::chrono::microseconds kTime{200};

  // For each flush. If it says yes, it must be told how long the wait took.
  bool is_worth_a_try() {
    if (to_skip_ == 0) return true;
    --to_skip_;
    return false;
  }

  void took(std::chrono::nanoseconds wait) {
    const bool was_in_vain = wait > kTime;
    pause_ = was_in_vain ? std::min(2 * pause_ + 1, kLongestPause) : pause_ * 3 / 4;
    to_skip_ = was_in_vain ? pause_ : 0;
  }

 private:
  static constexpr int kLongestPause = 63;

  // In flushes.
  int pause_ = 0;
  int to_skip_ = 0;
};

}  // namespace tfeventd::client
