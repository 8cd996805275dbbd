#pragma once

#include <sys/types.h>

#include <cstdint>

namespace tfeventd::server {

// Who is at the other end of a socket, as the kernel tells it.
struct Peer {
  uid_t uid = 0;
  pid_t pid = 0;
};

// What one user's clients hold together. For the socket thread.
struct Account {
  uint64_t connections = 0;
  uint64_t open_runs = 0;
  uint64_t ring_bytes = 0;
  uint64_t unsent_reply_bytes = 0;
};

}  // namespace tfeventd::server
