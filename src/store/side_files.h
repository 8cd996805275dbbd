#pragma once

#include <atomic>
#include <map>

#include "os/mutex.h"
#include "store/in_place_files.h"
#include "store/retention.h"
#include "store/side_file.h"

namespace tfeventd::store {

// Decides when one run's side files are synced. A sync costs more than all else about a small file,
// so new files and appends wait for the run's next one, with a copy in case it fails. All others
// are synced at once, while the client still holds them. For writer threads, any number at once;
// failures throw std::system_error.
class SideFiles {
 public:
  SideFiles(Disk& disk, Retention& retention)
      : disk_(disk), retention_(retention), in_place_(disk) {}

  void write(const Folder& run, const SideFilePiece& piece, const TakeNote& note);

  // Removes the pieces of a file whose last will never come.
  void discard(const Folder& folder, uint64_t transfer);

  // `synced_one` is called after each file. One that cannot be reached any more is passed to
  // `gave_up`, and holds up no others.
  using GaveUp = std::function<void(const std::string& name, std::error_code cause)>;
  void sync(const Folder& run, const std::function<void()>& synced_one, const GaveUp& gave_up);

  // Never waits for the disk.
  bool needs_sync() const { return any_unsynced_.load(); }

 private:
  using Name = std::pair<std::string, std::string>;  // A folder under the run's, and a file in it.
  struct Unsynced {
    bool appended = false;
    bool sync_failed = false;
    std::vector<std::string> copies;  // The whole file, or each append.
    uint64_t reserved_bytes = 0;
    uint64_t version = 0;  // Tells whether it changed during a sync.
  };

  enum class Appended {
    kWithCopy,
    kNoCopy,    // So the file has to be synced now.
    kNotAtAll,  // It takes another entry's place.
  };

  Appended append(const Folder& folder, const SideFilePiece& piece, const TakeNote& note);
  void put(const Folder& folder, const SideFilePiece& piece);
  bool keep_copy(Unsynced& entry, const Bytes& data) REQUIRES(mutex_);
  Unsynced& entry_for(const Name& name, bool appended) REQUIRES(mutex_);
  void forget(const Name& name) REQUIRES(mutex_);
  void sync_one(const Folder& run, const Name& name);

  Disk& disk_;
  Retention& retention_;
  os::Mutex sync_mutex_;  // One sync at a time, since the kernel may report a failure only once.
  os::Mutex mutex_;       // After sync_mutex_. Held across writes, but not across a plain sync.
  std::map<Name, Unsynced> unsynced_ GUARDED_BY(mutex_);
  InPlaceFiles in_place_ GUARDED_BY(mutex_);
  uint64_t last_version_ GUARDED_BY(mutex_) = 0;
  std::atomic<bool> any_unsynced_{
      false};  // Set before a write returns, which needs_sync() follows.
};

}  // namespace tfeventd::store
