#pragma once

#include <memory>
#include <string>
#include <vector>

#include "os/mutex.h"
#include "store/disk/disk.h"
#include "store/retention.h"

namespace tfeventd::store {

// What one run has written and not yet synced. For any thread; it never touches the disk.
class Unsynced {
 public:
  struct FileToSync {
    std::string name;
    std::weak_ptr<File> descriptor;  // If it is still open: that works even after a rename.
  };

  // All that was written up to some moment.
  struct Snapshot {
    std::vector<FileToSync> files;
    bool folder = false;  // A file is new, so its folder needs a sync too.
    uint64_t version = 0;
    uint64_t events = 0;
  };

  struct Loss {
    std::vector<Slice> kept;  // In order. They count for the retention until they are given back.
    uint64_t kept_events = 0;
    uint64_t other_events = 0;
    std::vector<std::shared_ptr<Job>> begun;  // The jobs whose beginnings went with them.
  };

  explicit Unsynced(Retention& retention) : copies_(retention) {}

  void add_file(const std::string& name, const std::shared_ptr<File>& descriptor, bool is_new);
  // After add_file() for the file that holds them.
  void add_records(const Slice& records);
  // The same for the version record that begins a job.
  void add_beginning(const std::shared_ptr<Job>& job);

  bool empty();
  Snapshot snapshot();
  void mark_synced(const Snapshot& snapshot);

  // Gives up on everything that is unsynced.
  Loss take_all();

 private:
  struct FileEntry {
    FileToSync file;
    uint64_t version;
  };

  struct Beginning {
    std::shared_ptr<Job> job;
    uint64_t version;
  };

  Retention::Copies copies_;
  os::Mutex mutex_;
  std::vector<FileEntry> files_ GUARDED_BY(mutex_);
  std::vector<Beginning> beginnings_ GUARDED_BY(mutex_);
  uint64_t version_ GUARDED_BY(mutex_) = 0;  // Counts changes, to tell what a snapshot covers.
  uint64_t folder_version_ GUARDED_BY(mutex_) = 0;
  uint64_t events_ GUARDED_BY(mutex_) = 0;
  uint64_t accounted_events_ GUARDED_BY(mutex_) = 0;  // Synced, or given up on.
};

}  // namespace tfeventd::store
