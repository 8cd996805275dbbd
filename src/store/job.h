#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "os/mutex.h"
#include "store/disk/disk.h"

namespace tfeventd::store {

// When a client's process ended; the greatest time while it lives. It orders nothing.
using EndTime = std::atomic<Clock::time_point>;

// What an earlier daemon has left of a job's place among its run's files.
struct JobPlace {
  std::string file;  // The latest that was made for it, or that it wrote to.
  // How many names of the folder's path lead to the top of its mount.
  std::optional<size_t> mount_depth;
  std::string witness{};  // While it has no file: the latest that was there when it opened the run.

  // If this is gone, the run has been deleted.
  const std::string& evidence() const { return file.empty() ? witness : file; }
};

// The writers that have a run open side by side, and where their events have got to in its files.
// Only the run changes it, under its lock for writes. Any thread may read it.
class Job {
 public:
  // With a `file`, the job began under an earlier daemon.
  Job(std::optional<std::string> file, bool is_alive, JobPlace place,
      std::chrono::system_clock::time_point opened)
      : has_events(file.has_value()),
        is_inherited(file.has_value()),
        may_rejoin(is_inherited && is_alive),
        file_may_be_unstored(!place.file.empty()),
        opened_at(opened),
        file_(std::move(file)),
        place_(std::move(place)) {}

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

  JobPlace place() const {
    const os::Lock lock(mutex_);
    return place_;
  }

  void set_place(const std::string& file) {
    const os::Lock lock(mutex_);
    place_.file = file;
  }

  void set_witness(std::string_view file) {
    const os::Lock lock(mutex_);
    place_.witness = file;
  }

  // The store tells it of its writers' processes. Null stands for one that lives.
  void add_writer(std::shared_ptr<const EndTime> end) {
    const os::Lock lock(mutex_);
    writers_.push_back(std::move(end));
  }

  void remove_writer(const std::shared_ptr<const EndTime>& end) {
    const os::Lock lock(mutex_);
    if (const auto at = std::ranges::find(writers_, end); at != writers_.end()) writers_.erase(at);
  }

  // Whether its writers have all ended or closed the run, and its last events are more than merely
  // on their way. Another job may then have come since, or the user may have deleted the run.
  bool is_late() const {
    const os::Lock lock(mutex_);
    const auto time = Clock::now() - std::chrono::seconds(was_held_up ? 0 : 1);
    return std::ranges::all_of(writers_,
                               [&](const auto& end) { return end && end->load() <= time; });
  }

  std::atomic<bool> has_events;          // Since its beginning. It orders nothing.
  std::atomic<bool> was_held_up{false};  // Any thread may set it. It orders nothing.
  // None of these three orders anything.
  std::atomic<bool> marks_end{false};  // One of its writers does.
  std::atomic<bool> has_end{false};    // Its latest record is the mark of an end.
  std::atomic<bool> has_died{false};   // A mark says so.
  const bool is_inherited;
  bool may_rejoin;            // Its writers live, and no file says that they have come back.
  bool file_may_be_unstored;  // A close or sync has failed, or an earlier daemon's may have.
  bool is_deleted = false;
  const std::chrono::system_clock::time_point opened_at;

 private:
  mutable os::Mutex mutex_;
  std::optional<std::string> file_ GUARDED_BY(mutex_);
  JobPlace place_ GUARDED_BY(mutex_);
  std::vector<std::shared_ptr<const EndTime>> writers_ GUARDED_BY(mutex_);
};

}  // namespace tfeventd::store
