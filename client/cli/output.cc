#include "cli/output.h"

#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <string_view>
#include <system_error>

namespace tfeventd::cli {

void Output::flush() {
  for (std::string_view rest = buffer_; !rest.empty();) {
    const ssize_t written = ::write(fd_, rest.data(), rest.size());
    if (written >= 0) {
      rest.remove_prefix(static_cast<size_t>(written));
    } else if (errno == EAGAIN) {  // Some runtimes hand over their pipes non-blocking.
      pollfd output{.fd = fd_, .events = POLLOUT};
      ::poll(&output, 1, -1);
    } else if (errno != EINTR) {
      throw std::system_error(errno, std::generic_category(), "cannot write " + name_);
    }
  }
  buffer_.clear();
}

void print(const std::string& text) {
  Output out(STDOUT_FILENO, "the output");
  out.buffer() = text;
  out.flush();
}

}  // namespace tfeventd::cli
