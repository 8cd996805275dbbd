#include "cli/output.h"

#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "os/write_all.h"

namespace tfeventd::cli {

Output::Output(int fd, std::string name)
    : write_([fd, name = std::move(name)](std::string_view bytes) {
        if (os::write_all(fd, bytes).empty()) return;
        throw std::system_error(errno, std::generic_category(), "cannot write " + name);
      }) {}

void Output::flush() {
  if (await_turn_) await_turn_();
  write_(buffer_);
  buffer_.clear();
}

bool prints_to_terminal() {
  return ::isatty(STDOUT_FILENO) != 0;
}

void print(const std::string& text) {
  Output out(STDOUT_FILENO, "the output");
  out.buffer() = text;
  out.flush();
}

}  // namespace tfeventd::cli
