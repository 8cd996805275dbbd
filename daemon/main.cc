#include <fcntl.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include <exception>
#include <iostream>

#include "daemon/flags.h"
#include "daemon/log.h"
#include "daemon/notify.h"
#include "server/process.h"
#include "server/server.h"
#include "store/posix_disk.h"

namespace tfeventd::daemon {
namespace {

// Else a socket or an event file could get the number 2, and with it the log's lines.
void occupy_standard_descriptors() {
  int descriptor = 0;
  do {
    descriptor = open("/dev/null", O_RDWR);
  } while (descriptor >= 0 && descriptor <= STDERR_FILENO);
  close(descriptor);
}

int serve(const Config& config) {
  occupy_standard_descriptors();
  server::tune_process();
  Log log(STDERR_FILENO, config.log_level);
  try {
    store::PosixDisk disk;
    server::Server server(config.server, disk);
    notify_systemd("READY=1");
    if (server.run()) return 0;
    // Threads may be stuck in the file system, and destructors would wait for them.
    log.flush();
    _exit(1);
  } catch (const std::exception& error) {
    spdlog::error("{}", error.what());
    return 1;
  }
}

int run(const Flags& flags) {
  Config config;
  try {
    config = effective_config(flags);
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return kBadUsageStatus;
  }
  if (!flags.check_config) return serve(config);
  std::cout << format_config(config);
  return 0;
}

}  // namespace
}  // namespace tfeventd::daemon

int main(int argc, char** argv) {
  return tfeventd::daemon::run(tfeventd::daemon::parse_flags(argc, argv));
}
