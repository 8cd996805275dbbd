#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <map>
#include <system_error>

#include "cli/commands.h"
#include "cli/open_run.h"
#include "os/fd.h"
#include "text/quote.h"

namespace tfeventd::cli {
namespace {

[[noreturn]] void cannot_read(const std::string& name) {
  throw std::system_error(errno, std::generic_category(), "cannot read " + text::quote(name));
}

// Unlike a stream, this returns as soon as there is anything.
size_t read_some(int fd, const std::string& name, std::span<char> into) {
  for (;;) {
    const ssize_t got = ::read(fd, into.data(), into.size());
    if (got >= 0) return static_cast<size_t>(got);
    if (errno == EAGAIN) {  // Some runtimes hand over their pipes non-blocking.
      pollfd input{.fd = fd, .events = POLLIN};
      ::poll(&input, 1, -1);
    } else if (errno != EINTR) {
      cannot_read(name);
    }
  }
}

}  // namespace

void execute(const SendCommand& command, Report& report) {
  const bool standard_input = command.path == "-";
  const std::string name = standard_input ? "stdin" : command.path;
  const os::Fd input(standard_input ? ::dup(STDIN_FILENO) : ::open(name.c_str(), O_RDONLY));
  if (!input) cannot_read(name);

  std::map<std::string, Writer, std::less<>> writers;
  writers.emplace(".",
                  open_run(command.destination, ".", command.socket, report, Writer::End::kMarked));
  const auto log = [&](const Point& point) {
    try {
      auto writer = writers.find(point.run);
      if (writer == writers.end()) {
        writer = writers
                     .emplace(point.run, open_run(command.destination, point.run, command.socket,
                                                  report, Writer::End::kMarked))
                     .first;
      }
      writer->second.scalar(point.tag, point.value, point.step, point.wall_time);
    } catch (const Error& failure) {
      if (concerns_one_call(failure)) throw BadLine(failure.what());
      throw;
    }
  };
  read_points([&](std::span<char> into) { return read_some(input.get(), name, into); }, name,
              command.reading, log, report);
  for (auto& [run, writer] : writers) close_run(writer, report);
}

}  // namespace tfeventd::cli
