#pragma once

#include "os/mutex.h"
#include "reading/index/indexed_run.h"

namespace tfeventd::reading::indexing {

// Indexed runs on disk, a file each, which any number of processes may use and anybody may delete:
//
//   u32 size and u32 CRC32C of the head | head: key, IndexedRun::encode() | each tag's packed
//   points
//
// A file is renamed into place whole. It is never synced, since every part that is read has a
// checksum. For any thread.
class Cache {
 public:
  // With an empty `folder`, or one that cannot be ours alone, it holds nothing. Runs that were
  // indexed in another `detail` are other runs. It takes no more than a tenth of the disk.
  Cache(std::filesystem::path folder, size_t detail, uint64_t most_bytes);

  // What it has of the run in this folder, however old.
  std::optional<IndexedRun> load(const std::filesystem::path& run_folder) const;

  // Moves the run's packed points here, if it can.
  bool store(IndexedRun& run);

  // Moves them to a temporary file that has no name, if it can. That only spares memory.
  void spill(IndexedRun& run);

 private:
  std::string key_of(const std::filesystem::path& run_folder) const;
  std::string file_for(const std::string& key) const;
  bool make_room(uint64_t bytes);
  bool claim_folder() const;

  const std::filesystem::path folder_;
  const size_t detail_;
  const uint64_t most_bytes_;
  const bool is_usable_;
  os::Mutex mutex_;
  uint64_t room_ GUARDED_BY(mutex_) = 0;  // What may be written before the folder is looked at.
  std::shared_ptr<const os::Fd> spill_file_ GUARDED_BY(mutex_);
};

}  // namespace tfeventd::reading::indexing
