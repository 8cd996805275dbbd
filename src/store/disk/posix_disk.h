#pragma once

#include <set>
#include <utility>

#include "os/fd.h"
#include "os/mutex.h"
#include "store/disk/disk.h"

namespace tfeventd::store {

// The real file system. It applies Folder::umask itself, on top of the process's umask.
class PosixDisk : public Disk {
 public:
  Folder resolve(const Folder& folder) override;
  std::vector<std::string> list(const Folder& folder) override;
  std::unique_ptr<File> open(const Folder& folder, const std::string& name, Mode mode) override;
  std::optional<FileStatus> status(const Folder& folder, const std::string& name) override;
  void sync_folder(const Folder& folder) override;
  void rename(const Folder& folder, const std::string& from, const std::string& to) override;
  void remove(const Folder& folder, const std::string& name) override;
  os::Fd lock_folder(const Folder& folder) override;

 private:
  using FolderId = std::pair<dev_t, ino_t>;

  void sync_unless_done(const os::Fd& folder, FolderId id, const os::Fd& any_file);

  // Many runs share the folders above them, and one sync of each serves all that were made before.
  os::Mutex mutex_;  // Never held across a disk call.
  uint64_t files_made_ GUARDED_BY(mutex_) = 0;
  std::set<FolderId> synced_ GUARDED_BY(mutex_);  // Since the last file was made.
};

}  // namespace tfeventd::store
