// Preloaded into a daemon, makes its writes to event files fail or stall for as long as the folder
// that BAD_DISK names holds a file called "full" or "stalled".
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <string>

namespace {

bool is_event_file(int fd) {
  std::error_code ignored;
  const auto path = std::filesystem::read_symlink("/proc/self/fd/" + std::to_string(fd), ignored);
  return path.filename().string().starts_with("events.out.tfevents.");
}

bool disk_is(const char* state) {
  const char* folder = std::getenv("BAD_DISK");
  return folder != nullptr && std::filesystem::exists(std::filesystem::path(folder) / state);
}

}  // namespace

extern "C" __attribute__((visibility("default"))) ssize_t write(int fd, const void* buf, size_t n) {
  if (is_event_file(fd)) {
    while (disk_is("stalled")) usleep(2000);
    if (disk_is("full")) {
      errno = ENOSPC;
      return -1;
    }
  }
  return syscall(SYS_write, fd, buf, n);
}
