#include "daemon/private_mode.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

#include "os/error.h"
#include "os/fd.h"

namespace tfeventd::daemon {

void leave_job() {
  ::closefrom(STDERR_FILENO + 1);
  // If the job is a service, these are meant for the job.
  for (const char* name : {"NOTIFY_SOCKET", "LISTEN_FDS", "LISTEN_PID", "WATCHDOG_USEC"}) {
    ::unsetenv(name);
  }
  if (::chdir("/") != 0) os::fail("chdir");
  const pid_t child = ::fork();
  if (child < 0) os::fail("fork");
  if (child > 0) ::_exit(0);
}

PrivateLogFile::PrivateLogFile(const std::filesystem::path& socket)
    : socket_(socket), path_(socket.native() + ".log") {
  constexpr off_t kLargestKept = 1 << 20;
  struct stat earlier{};
  const bool large = ::stat(path_.c_str(), &earlier) == 0 && earlier.st_size > kLargestKept;
  const os::Fd file(::open(
      path_.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | (large ? O_TRUNC : 0), 0600));
  if (!file || ::dup2(file.get(), STDERR_FILENO) < 0)
    os::fail(("cannot write " + path_.native()).c_str());
}

PrivateLogFile::~PrivateLogFile() {
  // If the socket is there again, the file is the next daemon's too.
  struct stat log{};
  if (::fstat(STDERR_FILENO, &log) == 0 && log.st_size == 0 &&
      ::access(socket_.c_str(), F_OK) != 0) {
    ::unlink(path_.c_str());
  }
}

}  // namespace tfeventd::daemon
