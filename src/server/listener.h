#pragma once

#include <filesystem>

#include "os/fd.h"
#include "server/settings.h"

namespace tfeventd::server {

// The listening socket and its name. A lock file beside it makes sure that of two daemons that
// start at once only one replaces a stale socket.
class Listener {
 public:
  // Throws std::runtime_error with the cause and the remedy.
  explicit Listener(const Settings& settings);
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  ~Listener();

  // It does not block.
  const os::Fd& socket() const { return socket_; }

  // Makes the name free for the next daemon. Connections that wait can still be accepted.
  void withdraw();

 private:
  void take_lock();
  void remove_stale_socket() const;

  const std::filesystem::path path_;
  const std::filesystem::path lock_path_;
  os::Fd lock_;
  os::Fd socket_;
};

}  // namespace tfeventd::server
