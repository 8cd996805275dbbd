#pragma once

#include <sys/types.h>

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace tfeventd::test {

// A program of the build tree.
std::filesystem::path program(const std::string& name);

// Owns a process, which is killed with this object or with the thread that started it.
class ChildProcess {
 public:
  // All that it prints is appended to `output`. The first word is looked up in PATH.
  ChildProcess(const std::vector<std::string>& command, const std::filesystem::path& output);
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  ~ChildProcess();

  pid_t pid() const { return pid_; }
  void signal(int number) const;

  // As a shell gives it: the exit status, or 128 and the signal. Nothing while it runs.
  std::optional<int> status();
  int wait();

 private:
  pid_t pid_ = 0;
  std::optional<int> status_;
};

}  // namespace tfeventd::test
