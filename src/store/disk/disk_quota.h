#pragma once

#include <atomic>
#include <map>

#include "settings/settings.h"
#include "store/disk/disk.h"

namespace tfeventd::store {

// Keeps each user within a limit, and the log directory's file system above a floor of free space.
// A write past either fails as on a full disk, so the events wait and nothing is lost. For any
// thread.
class DiskQuota {
 public:
  // What a file or a folder counts for beyond its size, so that empty ones are not free.
  static constexpr uint64_t kEntryBytes = 4096;

  DiskQuota(Disk& disk, const CurrentSettings& settings) : disk_(disk), settings_(settings) {}

  // Throws std::system_error if `bytes` more do not fit.
  void charge(const Folder& folder, uint64_t bytes);

  // These two never touch the disk, and give the last known figures.
  uint64_t used_by(uid_t user) { return usage_of(user).bytes; }
  uint64_t free_bytes() const { return free_; }

  // Brings those up to date. Only one call at a time does anything, so that asking cannot pile up
  // threads on a stalled disk.
  void refresh(uid_t user);

 private:
  struct Usage {
    os::Mutex mutex;  // Held while the folder is measured.
    std::atomic<uint64_t> bytes{0};
    Clock::time_point measured_at GUARDED_BY(mutex);
    Clock::duration took GUARDED_BY(mutex){};

    void measure_if_older(const Folder& home, Clock::duration age) REQUIRES(mutex);
  };

  void measure_free_space();
  Usage& usage_of(uid_t user);

  Disk& disk_;
  const CurrentSettings& settings_;

  // Each is a figure of its own, and orders nothing.
  std::atomic<uint64_t> free_{0};
  std::atomic<Clock::time_point> free_measured_at_{Clock::time_point()};
  std::atomic<bool> refreshing_{false};

  os::Mutex mutex_;
  std::map<uid_t, Usage> usage_ GUARDED_BY(mutex_);
};

}  // namespace tfeventd::store
