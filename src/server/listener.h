#pragma once

#include <filesystem>

#include "os/fd.h"
#include "settings/settings.h"

namespace tfeventd::server {

// The listening socket and its name. A lock file beside it makes sure that of two daemons that
// start at once only one replaces a stale socket. It names its holder, and a killed one that
// lingers loses both names.
class Listener {
 public:
  // Makes a socket unless one is `passed`. Throws std::runtime_error with the cause and the remedy.
  Listener(const Settings& settings, os::Fd passed);
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  ~Listener();

  // It does not block.
  const os::Fd& socket() const { return socket_; }

  // Makes the name free for the next daemon; connections that wait can still be accepted. False
  // for a passed socket, where they can wait for that daemon.
  bool withdraw();

 private:
  void take_lock();
  void remove_stale_socket() const;

  const std::filesystem::path path_;
  const std::filesystem::path lock_path_;
  os::Fd lock_;
  os::Fd socket_;
};

}  // namespace tfeventd::server
