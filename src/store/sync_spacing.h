#pragma once

#include <algorithm>

#include "store/disk/disk.h"

namespace tfeventd::store {

// Decides when a file on a FUSE mount is worth a periodic sync, which may upload all of it again.
class SyncSpacing {
 public:
  explicit SyncSpacing(Clock::time_point now) : began_(now), synced_at_(now) {}

  // Each time that the file has tripled, which uploads at most 2.5 times its final size. So that a
  // lost node does not cost hours, also by the clock.
  bool is_due(Upload upload, uint64_t file_bytes, Clock::time_point now) const {
    using namespace std::chrono_literals;
    const bool ends_files = ends_files_ || upload == Upload::kOnceLeftAlone;
    if (file_bytes >= 3 * synced_bytes_ && (!ends_files || synced_at_ == began_)) return true;
    const Clock::duration wait =
        upload == Upload::kAtSync
            ? std::max<Clock::duration>(10min, 10us * synced_bytes_)  // 100 kB/s.
            : std::clamp<Clock::duration>((synced_at_ - began_) / 5, 2min, 10min);
    return now - synced_at_ >= wait;
  }

  // For a sync that closes the file: whether a new one is to follow. A large one would take too
  // long to fetch and upload again every few minutes.
  static bool ends_file(Upload upload, uint64_t file_bytes) {
    return upload == Upload::kOnceLeftAlone || file_bytes > 60'000'000;
  }

  void synced(uint64_t file_bytes, Clock::time_point now) {
    synced_bytes_ = ends_files_ ? 0 : file_bytes;
    synced_at_ = now;
  }

  void start_file() { synced_bytes_ = 0; }

  // The mount took no write after a sync or a close, so each sync costs a file.
  void note_that_files_end() { ends_files_ = true; }

 private:
  Clock::time_point began_;
  Clock::time_point synced_at_;
  uint64_t synced_bytes_ = 0;
  bool ends_files_ = false;
};

}  // namespace tfeventd::store
