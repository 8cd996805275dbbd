#pragma once

#include <algorithm>
#include <chrono>
#include <stdexcept>
#include <string>
#include <thread>

namespace tfeventd::test {

// Returns once `condition` holds. Throws, naming `what`, if it never does.
template <typename Condition>
void wait_until(const std::string& what, Condition condition,
                std::chrono::seconds timeout = std::chrono::seconds(60)) {
  using namespace std::chrono_literals;
  const auto deadline = std::chrono::steady_clock::now() + timeout;
  for (auto pause = 100us; !condition(); pause = std::min(2 * pause, 5000us)) {
    if (std::chrono::steady_clock::now() > deadline) {
      throw std::runtime_error("waited in vain for " + what);
    }
    std::this_thread::sleep_for(pause);
  }
}

}  // namespace tfeventd::test
