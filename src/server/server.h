#pragma once

#include "server/supervisor.h"
#include "store/disk/disk.h"

namespace tfeventd::server {

// The daemon without its command line: owns the socket thread's event loop, the clients' sessions
// and the store. It logs through spdlog's default logger.
class Server {
 public:
  // Takes the socket, or throws std::runtime_error with the cause. `disk` and `supervisor` must
  // outlive the server.
  Server(Settings settings, store::Disk& disk, Supervisor& supervisor);
  ~Server();

  // Serves on this thread until SIGTERM, SIGINT or stop(), then drains. False if the drain gave up;
  // threads may then be stuck in the file system, so a daemon should exit without destructors.
  bool run();

  // For any thread.
  void stop();

 private:
  class Loop;
  std::unique_ptr<Loop> loop_;
};

}  // namespace tfeventd::server
