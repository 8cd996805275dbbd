#pragma once

#include <map>
#include <set>

#include "os/mutex.h"
#include "store/disk/disk.h"

namespace tfeventd::store {

// Notices that another writer, such as another node's daemon, is logging to a run's folder.
class Neighbours {
 public:
  // For any thread; they never wait for the disk.
  void add_own_file(const std::string& name);
  bool is_own_file(const std::string& name);

  // The name of another's file that has grown since the last call, once; else nothing. For one
  // writer thread at a time.
  std::optional<std::string> find_growing_file(Disk& disk, const Folder& folder);

 private:
  os::Mutex mutex_;
  std::set<std::string> own_ GUARDED_BY(mutex_);
  std::map<std::string, uint64_t> sizes_;
  bool found_ = false;
};

}  // namespace tfeventd::store
