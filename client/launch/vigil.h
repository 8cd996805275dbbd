#pragma once

#include <chrono>
#include <functional>
#include <string_view>

#include "launch/parent.h"

namespace tfeventd::launch {

// The launcher's waits once the job has ended. A long one is explained, and from then on SIGINT,
// which must be blocked, ends it and all later ones.
class Vigil {
 public:
  using Seconds = std::chrono::duration<double>;

  // From TFEVENTD_STAY_TIMEOUT. Throws std::runtime_error.
  static Seconds chosen_patience();

  Vigil(Seconds patience, Say warn) : patience_(patience), warn_(std::move(warn)) {}

  // How long to wait for a daemon that makes no progress.
  Seconds patience() const { return patience_; }

  // For the process called `whom`. It collects orphans meanwhile.
  void wait_until(std::string_view whom, const std::function<bool()>& is_over);

  bool is_interrupted() const { return is_interrupted_; }

 private:
  const std::chrono::steady_clock::time_point began_ = std::chrono::steady_clock::now();
  const Seconds patience_;
  const Say warn_;
  bool is_explained_ = false;
  bool is_interrupted_ = false;
};

}  // namespace tfeventd::launch
