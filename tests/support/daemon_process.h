#pragma once

#include <csignal>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "support/child_process.h"
#include "support/run_files.h"
#include "support/temp_folder.h"
#include "support/waiting.h"
#include "tfeventd/protocol.pb.h"

namespace tfeventd::test {

// What the daemon at `socket` answers to a request for its status.
pb::Status status_of(const std::string& socket);

// The daemon as a child process, with a socket and a log directory in a folder of its own.
class DaemonProcess {
 public:
  // Starts it. `config` is the text of its config file, and `wrapper` a command that execs it, such
  // as {"prlimit", "--nofile=1024"}.
  explicit DaemonProcess(const std::string& config = "", std::vector<std::string> wrapper = {});

  // After it has ended. start() also waits until it listens.
  void launch();
  void start();

  // Returns its status, as ChildProcess gives it.
  int stop(int signal = SIGTERM);

  ChildProcess& process() { return *process_; }
  pid_t pid() const { return process_->pid(); }

  const std::filesystem::path& folder() const { return folder_.path(); }
  std::filesystem::path logdir() const { return folder() / "runs"; }
  std::string socket() const { return folder() / "socket"; }

  // All that it has printed, over all of its starts.
  std::string log() const { return read_file(folder() / "log"); }

  pb::Status status() const { return status_of(socket()); }
  std::vector<pb::Event> events(const std::string& run) const {
    return read_events(logdir() / run);
  }
  std::vector<int64_t> steps(const std::string& run) const { return read_steps(logdir() / run); }

 private:
  TempFolder folder_;
  std::vector<std::string> command_;
  std::optional<ChildProcess> process_;
};

}  // namespace tfeventd::test
