// What the kernel tells of a client's process that has ended, though we are not its parent.
#pragma once

#include <filesystem>
#include <map>
#include <optional>

#include "os/mutex.h"
#include "writer/peer.h"

namespace tfeventd::writer {

// Of a client that has hung up. A daemonising script closes all descriptors, and goes on logging.
bool lives_on(const Peer& peer);

// As waitpid() gives it. Before Linux 6.16 it is known only until the parent has collected it.
std::optional<int> wait_status_of(const Peer& peer, int socket);

// The kernel counts the processes of a cgroup that it has killed for lack of memory, and does not
// name them. So each such kill is put down to the next process there that dies. For any thread.
class MemoryKills {
 public:
  struct Count {
    std::filesystem::path file;  // Empty if the cgroup has none.
    uint64_t kills = 0;
  };

  // Of a process that lives.
  static Count count_for(const Peer& peer);

  // Whether there has been a kill since `before` that is not put down to another process.
  bool claim(const Count& before, const Peer& peer);

 private:
  struct Claim {
    uint64_t kills = 0;
    pid_t process = 0;  // It is a client for each of its rings.
  };

  os::Mutex mutex_;
  std::map<std::filesystem::path, Claim> latest_ GUARDED_BY(mutex_);
};

}  // namespace tfeventd::writer
