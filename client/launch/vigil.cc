#include "launch/vigil.h"

#include <sys/wait.h>

#include <csignal>
#include <stdexcept>

#include "text/quote.h"

namespace tfeventd::launch {

Vigil::Seconds Vigil::chosen_patience() {
  const char* text = std::getenv("TFEVENTD_STAY_TIMEOUT");
  if (text == nullptr || *text == '\0') return Seconds(30);
  char* end = nullptr;
  const double seconds = std::strtod(text, &end);
  if (*end == '\0' && seconds > 0) return Seconds(seconds);
  throw std::runtime_error("TFEVENTD_STAY_TIMEOUT is " + text::quote(text) +
                           ": give a number of seconds above 0, such as 30 or 0.5");
}

void Vigil::wait_until(std::string_view whom, const std::function<bool()>& is_over) {
  using namespace std::chrono_literals;
  constexpr auto kSilence = 10s;
  const auto reap = [] {
    while (::waitpid(-1, nullptr, WNOHANG) > 0) {
    }
  };
  for (auto pause = 2ms; !is_over() && !is_interrupted_; pause = std::min(2 * pause, 200ms)) {
    if (std::chrono::steady_clock::now() - began_ > kSilence && !is_explained_) {
      is_explained_ = true;
      warn_("waiting for " + text::quote(whom) +
            " to store the job's last events; Ctrl-C ends the wait");
    }
    sigset_t interrupt;
    ::sigemptyset(&interrupt);
    if (is_explained_) ::sigaddset(&interrupt, SIGINT);
    const timespec time{0, std::chrono::nanoseconds(pause).count()};
    is_interrupted_ = ::sigtimedwait(&interrupt, nullptr, &time) == SIGINT;
    reap();
  }
  reap();
}

}  // namespace tfeventd::launch
