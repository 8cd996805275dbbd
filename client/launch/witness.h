#pragma once

#include <csignal>

#include "os/fd.h"

namespace tfeventd::launch {

// A terminal, `timeout` and Slurm signal a whole group of processes. Such a signal has reached the
// job already, and a second one could cut its clean-up short. So an idle child stands by, and tells
// which signals it gets too.
class Witness {
 public:
  // The signals must be blocked.
  explicit Witness(const sigset_t& signals);

  // Waits a moment for it.
  bool has_seen(int signal);

 private:
  os::Fd reports_;
};

}  // namespace tfeventd::launch
