// For LD_PRELOAD: each write() to a file in a folder named "slow" takes SLOW_WRITE_MS longer.

#include <sys/syscall.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <thread>

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's are reserved.
extern "C" [[gnu::visibility("default")]] ssize_t write(int fd, const void* bytes, size_t size) {
  std::error_code unnamed;
  const auto file = std::filesystem::read_symlink("/proc/self/fd/" + std::to_string(fd), unnamed);
  const char* delay = std::getenv("SLOW_WRITE_MS");
  if (delay != nullptr && file.parent_path().filename() == "slow") {
    std::this_thread::sleep_for(std::chrono::milliseconds(std::stoi(delay)));
  }
  return ::syscall(SYS_write, fd, bytes, size);
}
