#pragma once

#include <tfeventd/writer.h>

#include <condition_variable>
#include <future>
#include <mutex>

#include "server/server.h"
#include "store/fault_disk.h"
#include "support/daemon_process.h"

namespace tfeventd::test {

// Messages from any thread.
class Messages {
 public:
  void add(std::string_view message);
  std::vector<std::string> containing(std::string_view text = "");

 private:
  std::mutex mutex_;
  std::vector<std::string> all_;
};

// Holds the threads that come to it until it is opened.
class Gate {
 public:
  void pass();
  void open();
  void await_visitors(size_t count);

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  bool open_ = false;
  size_t visitors_ = 0;
};

// The real server on a thread of this process, with a disk of the test's choice. One at a time,
// since it takes over the log.
class Rig {
 public:
  // Syncs only on request.
  static Settings settings();

  explicit Rig(store::Disk& disk, Settings settings = Rig::settings());
  ~Rig();

  // Writers that name the socket differently get rings of their own, like separate processes.
  Writer writer(const std::string& run, Options options = {}, int process = 0,
                std::string_view parent = "");

  // Whether it drained.
  bool stop();

  // After stop(): another server on the same socket and disk.
  void restart();

  pb::Status status() const { return status_of(folder_.path() / "socket"); }
  std::string held_up(const std::string& run) const;

  Messages log;       // The server's warnings and errors.
  Messages warnings;  // The writers'.

 private:
  TempFolder folder_;
  store::Disk& disk_;
  Settings settings_;
  server::Supervisor supervisor_;
  std::optional<server::Server> server_;
  std::future<bool> drained_;
};

// Logs a scalar for each step from `first` up to `end`.
void log_steps(Writer& writer, int64_t first, int64_t end);

std::string noise(size_t bytes);

// Logs an event with about that many bytes of noise.
void log_large(Writer& writer, int64_t step, size_t bytes);

// The event files of a run under Rig::settings().logdir.
FaultDisk::Contents files_of(const FaultDisk::Contents& disk, const std::string& run);

// What TensorBoard would read of them: each file up to its first damage.
std::vector<int64_t> steps_of(const FaultDisk::Contents& disk, const std::string& run);

}  // namespace tfeventd::test
