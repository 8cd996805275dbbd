#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <spdlog/spdlog.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <iostream>

#include "daemon/flags.h"
#include "daemon/log.h"
#include "daemon/private_mode.h"
#include "daemon/systemd.h"
#include "os/memory.h"
#include "server/server.h"
#include "store/disk/posix_disk.h"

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

// Sets what only a daemon's process should: its limit on open files, its signals, and how it takes
// memory.
void tune_process() {
  rlimit files{};
  if (::getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    ::setrlimit(RLIMIT_NOFILE, &files);
  }

  os::make_new_wait_for_memory();

  // A write then fails with an error, which is handled like any other.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);

  // There is a writer thread for each stalled client, so a thread must be cheap, also in address
  // space: a small stack and no arena of its own.
  pthread_attr_t attributes;
  ::pthread_attr_init(&attributes);
  ::pthread_attr_setstacksize(&attributes, 512 << 10);
  ::pthread_setattr_default_np(&attributes);
  ::pthread_attr_destroy(&attributes);
  ::mallopt(M_ARENA_MAX, 1);

  // Batches reuse pages instead of faulting in new ones; the server gives them back.
  ::mallopt(M_MMAP_THRESHOLD, 8 << 20);
  ::mallopt(M_TRIM_THRESHOLD, 32 << 20);
}

int serve(const Config& config, const Flags& flags) {
  if (flags.is_private) leave_job();
  occupy_standard_descriptors();
  tune_process();
  Log log(STDERR_FILENO, config.log_level);
  try {
    store::PosixDisk disk;
    Systemd systemd([&] {
      const Config fresh = effective_config(flags);
      log.set_level(fresh.log_level);
      return fresh.server;
    });
    server::Server server(config.server, disk, systemd);
    std::optional<PrivateLogFile> log_file;
    if (flags.is_private) {
      log_file.emplace(config.server.socket);
      remove_files_of_killed_daemons(config.server.socket.parent_path());
    }
    systemd.ready();
    const bool drained = server.run();
    log.flush();
    // Threads may be stuck in the file system, and destructors would wait for them.
    if (!drained) _exit(1);
    return 0;
  } catch (const std::exception& error) {
    spdlog::error("{}", error.what());
    return 1;
  }
}

int run(const Flags& flags) {
  Config config;
  try {
    config = effective_config(flags);
    if (!flags.check_config) return serve(config, flags);
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return kBadUsageStatus;
  }
  std::cout << format_config(config);
  return 0;
}

}  // namespace
}  // namespace tfeventd::daemon

int main(int argc, char** argv) {
  return tfeventd::daemon::run(tfeventd::daemon::parse_flags(argc, argv));
}
