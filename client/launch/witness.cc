#include "launch/witness.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <tuple>

namespace tfeventd::launch {
namespace {

using namespace std::chrono_literals;

struct Sighting {
  int signal = 0;
  std::chrono::steady_clock::time_point time;
};

}  // namespace

// If it cannot be started, it sees nothing.
Witness::Witness(const sigset_t& signals) {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK) != 0) return;
  reports_ = os::Fd(ends[0]);
  const os::Fd input(ends[1]);
  const pid_t parent = ::getpid();
  if (::fork() != 0) return;

  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  ::prctl(PR_SET_NAME, "signal-witness");  // So that a kill by the parent's name is passed on.
  while (::getppid() == parent) {
    const Sighting seen{::sigwaitinfo(&signals, nullptr), std::chrono::steady_clock::now()};
    std::ignore = ::write(input.get(), &seen, sizeof seen);
  }
  ::_exit(0);
}

bool Witness::has_seen(int signal) {
  const auto since = std::chrono::steady_clock::now() - 1s;
  constexpr int kWaitMs = 100;
  pollfd wanted{reports_.get(), POLLIN};
  Sighting seen;
  while (::poll(&wanted, 1, kWaitMs) > 0 && ::read(reports_.get(), &seen, sizeof seen) > 0) {
    if (seen.signal == signal && seen.time > since) return true;
  }
  return false;
}

}  // namespace tfeventd::launch
