#pragma once

#include <atomic>
#include <optional>
#include <string>

#include "os/mutex.h"

namespace tfeventd::store {

// The writers that have a run open side by side, and where their events have got to in its files.
// Only the run changes it, under its lock for writes. Any thread may read it.
class Job {
 public:
  // With a `file`, the job began under an earlier daemon.
  Job(std::optional<std::string> file, bool is_alive)
      : has_events(file.has_value()),
        is_inherited(file.has_value()),
        may_rejoin(is_inherited && is_alive),
        file_(std::move(file)) {}

  // The latest file in which it is the last job: empty if that name is not known, and none while
  // no file holds its beginning.
  std::optional<std::string> file() const {
    const os::Lock lock(mutex_);
    return file_;
  }

  void set_file(std::optional<std::string> name) {
    const os::Lock lock(mutex_);
    file_ = std::move(name);
  }

  // Makes its next write begin it.
  void forget_beginning() {
    set_file(std::nullopt);
    has_events = false;
  }

  std::atomic<bool> has_events;  // Since its beginning. It orders nothing.
  const bool is_inherited;
  bool may_rejoin;  // Its writers live, and no file says that they have come back.

 private:
  mutable os::Mutex mutex_;
  std::optional<std::string> file_ GUARDED_BY(mutex_);
};

}  // namespace tfeventd::store
