// A process that is killed while a thread is stuck in a file system lingers until that call
// returns, with all of its sockets and locks. These calls tell such a one from one that runs. They
// need a /proc of our own PID namespace and a process of our own user, and else say no.
#pragma once

#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdint>
#include <string>

#include "os/fd.h"

namespace tfeventd::os {

struct ThreadId {
  pid_t process = 0;
  pid_t thread = 0;
};

inline ThreadId this_thread_id() {
  thread_local const ThreadId id{::getpid(), static_cast<pid_t>(::syscall(SYS_gettid))};
  return id;
}

// A thread lets go of its program as it ends, before it closes any file. Opens no descriptor: a
// job may close all of them at any moment.
inline int error_of_program(const std::string& folder_in_proc) {
  char first = 0;
  return ::readlink((folder_in_proc + "/exe").c_str(), &first, 1) < 0 ? errno : 0;
}

// Whether it is still there, but runs no more code.
inline bool is_lingering(pid_t process) {
  const std::string folder = "/proc/" + std::to_string(process);
  if (error_of_program(folder) != ENOENT || ::access(folder.c_str(), F_OK) != 0) return false;
  std::array<char, 16> self{};
  return ::readlink("/proc/self", self.data(), self.size() - 1) > 0 &&
         self.data() == std::to_string(::getpid());
}

// Whether its process is lingering, and its own last system call may still take effect.
inline bool is_stuck(ThreadId id) {
  return is_lingering(id.process) && error_of_program("/proc/" + std::to_string(id.process) +
                                                      "/task/" + std::to_string(id.thread)) == 0;
}

inline bool is_peer_lingering(const Fd& socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  return ::getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
         is_lingering(peer.pid);
}

}  // namespace tfeventd::os
