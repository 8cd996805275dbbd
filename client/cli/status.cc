#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <stdexcept>
#include <system_error>
#include <thread>

#include "cli/commands.h"
#include "cli/output.h"
#include "cli/status_view.h"
#include "cli/terminal.h"
#include "launch/daemon_status.h"
#include "launch/left_backlogs.h"
#include "private_socket.h"
#include "protocol/socket.h"

namespace tfeventd::cli {
namespace {

constexpr std::chrono::duration<double> kFirstInterval(0.2);  // Rates need two samples.

pb::Status fetch_status(const std::string& path) {
  const bool is_private = path == client::private_socket();
  pb::Status left;
  if (is_private) left = launch::left_backlogs();
  try {
    pb::Status status = launch::status_of_daemon(path);
    status.MergeFrom(left);
    return status;
  } catch (const std::system_error& failure) {
    if (!left.waiting().empty()) return left;
    if (is_private) {
      throw std::runtime_error(
          "no private daemon is running for this shell's jobs: it exits soon after the last of "
          "them. For a job in a container or another login, run this there");
    }
    throw std::runtime_error(
        protocol::no_daemon_message(path, failure.what()) +
        ". For jobs that log to a directory, try `tfeventctl status --private`");
  }
}

std::string socket_for(const StatusCommand& command) {
  if (!command.is_private) {
    return protocol::chosen_socket(command.socket).value_or(std::string(protocol::kSystemSocket));
  }
  if (!command.socket.empty()) throw std::runtime_error("give --private or --socket, not both");
  return client::private_socket();
}

}  // namespace

void execute(const StatusCommand& command, Report& report) {
  const std::string path = socket_for(command);
  const bool screen = command.watch && !command.json && prints_to_terminal();
  pb::Status before = fetch_status(path);
  for (auto pause = kFirstInterval;; pause = decltype(pause)(command.interval_seconds)) {
    std::this_thread::sleep_for(pause);
    pb::Status now;
    try {
      now = fetch_status(path);
    } catch (const std::runtime_error& failure) {
      if (!command.watch) throw;
      if (screen) print(as_screen(""));
      report.warn(failure.what());  // It may be restarting.
      continue;
    }
    const std::string text = command.json ? status_json(now, before) : status_table(now, before);
    print(screen ? as_screen(text) : text);
    if (!command.watch) return;
    before = std::move(now);
  }
}

}  // namespace tfeventd::cli
