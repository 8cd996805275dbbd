#include "daemon/systemd.h"

#include <fcntl.h>
#include <spdlog/spdlog.h>
#include <sys/socket.h>
#include <sys/time.h>

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <cstdlib>
#include <sstream>
#include <system_error>

#include "os/error.h"
#include "protocol/socket.h"

namespace tfeventd::daemon {
namespace {

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

int64_t number_in(const char* name) {
  const std::string text = variable(name);
  int64_t number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

int socket_option(const os::Fd& socket, int option) {
  int value = -1;
  socklen_t size = sizeof value;
  return ::getsockopt(socket.get(), SOL_SOCKET, option, &value, &size) == 0 ? value : -1;
}

}  // namespace

Systemd::Systemd(std::function<Settings()> reload)
    : reload_(std::move(reload)), notify_path_(variable("NOTIFY_SOCKET")) {
  if (number_in("LISTEN_PID") == ::getpid()) take_descriptors();
  if (variable("WATCHDOG_PID").empty() || number_in("WATCHDOG_PID") == ::getpid()) {
    watchdog_ = std::chrono::microseconds(number_in("WATCHDOG_USEC"));
  }
  if (notify_path_.empty()) return;
  // Made now, so that a lack of descriptors later cannot silence the watchdog's message.
  notify_socket_.reset(::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  const timeval longest_wait{.tv_sec = 2};
  ::setsockopt(notify_socket_.get(), SOL_SOCKET, SO_SNDTIMEO, &longest_wait, sizeof longest_wait);
}

void Systemd::take_descriptors() {
  constexpr int kFirst = 3;
  std::istringstream names(variable("LISTEN_FDNAMES"));
  for (int64_t i = 0, count = number_in("LISTEN_FDS"); i < count; ++i) {
    const int number = kFirst + static_cast<int>(i);
    if (::fcntl(number, F_SETFD, FD_CLOEXEC) != 0) {
      throw std::runtime_error("LISTEN_FDS names a descriptor that is not open");
    }
    KeptDescriptor passed{.descriptor = os::Fd(number)};
    std::getline(names, passed.name, ':');
    const int domain = socket_option(passed.descriptor, SO_DOMAIN);
    if (domain < 0) {
      kept_.push_back(std::move(passed));
    } else if (listener_ || domain != AF_UNIX ||
               socket_option(passed.descriptor, SO_TYPE) != SOCK_STREAM ||
               socket_option(passed.descriptor, SO_ACCEPTCONN) != 1) {
      throw std::runtime_error(
          "the socket unit must pass one listening Unix stream socket: give it one ListenStream= "
          "with a path, and Accept=no");
    } else {
      listener_ = std::move(passed.descriptor);
      activated_ = true;
    }
  }
}

void Systemd::keep(const std::string& name, const os::Fd& descriptor) {
  notify("FDSTORE=1\nFDPOLL=0\nFDNAME=" + name, descriptor.get());
}

std::chrono::microseconds Systemd::alive_interval() const {
  const auto usual = Supervisor::alive_interval();
  return watchdog_.count() > 0 ? std::min(usual, watchdog_ / 4) : usual;
}

void Systemd::alive() {
  if (watchdog_.count() > 0) notify("WATCHDOG=1");
}

std::optional<Settings> Systemd::reload() {
  const auto now = std::chrono::steady_clock::now().time_since_epoch();
  notify(fmt::format("RELOADING=1\nMONOTONIC_USEC={}", now / std::chrono::microseconds(1)));
  std::optional<Settings> settings;
  try {
    settings = reload_();
  } catch (const std::exception& error) {
    std::istringstream mistakes(error.what());
    for (std::string line; std::getline(mistakes, line);) spdlog::error("{}", line);
    spdlog::error("the config was not reloaded; the old one stays in effect");
  }
  ready();
  return settings;
}

void Systemd::notify(std::string_view state, int descriptor) {
  if (notify_path_.empty()) return;
  try {
    sockaddr_un address = protocol::socket_address(notify_path_);
    if (notify_path_.front() == '@') address.sun_path[0] = '\0';  // The abstract namespace.
    // Each time, since systemd makes a new socket when it executes itself again.
    const auto size = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + notify_path_.size());
    if (::connect(notify_socket_.get(), reinterpret_cast<const sockaddr*>(&address), size) != 0) {
      os::fail();
    }
    protocol::send(notify_socket_, state, descriptor);
    notify_failed_ = false;
  } catch (const std::system_error& error) {
    if (std::exchange(notify_failed_, true)) return;
    spdlog::warn("cannot notify systemd at {}: {}", notify_path_, error.code().message());
  }
}

}  // namespace tfeventd::daemon
