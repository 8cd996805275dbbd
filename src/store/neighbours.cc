#include "store/neighbours.h"

#include <algorithm>
#include <system_error>

#include "record/event_file_name.h"

namespace tfeventd::store {

void Neighbours::add_own_file(const std::string& name) {
  const os::Lock lock(mutex_);
  own_.insert(name);
}

bool Neighbours::is_own_file(const std::string& name) {
  const os::Lock lock(mutex_);
  return own_.contains(name);
}

std::optional<std::string> Neighbours::find_growing_file(Disk& disk, const Folder& folder) {
  constexpr size_t kLatestFiles = 8;
  if (found_) return std::nullopt;
  try {
    std::vector<std::string> names = disk.list(folder);
    {
      const os::Lock lock(mutex_);
      std::erase_if(names, [this](const std::string& name) REQUIRES(mutex_) {
        return !record::is_event_file_name(name) || own_.contains(name);
      });
    }
    std::sort(names.rbegin(), names.rend());
    names.resize(std::min(names.size(), kLatestFiles));

    std::map<std::string, uint64_t> sizes;
    for (const std::string& name : names) {
      // Opened, because on NFS only that is sure to fetch the size.
      const auto file = disk.open(folder, name, Disk::Mode::kRead);
      if (!file) continue;
      const uint64_t size = sizes[name] = file->status().size;
      const auto earlier = sizes_.find(name);
      found_ = earlier != sizes_.end() && size > earlier->second;
      if (found_) return name;
    }
    sizes_ = std::move(sizes);
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): it is only for a hint.
  }
  return std::nullopt;
}

}  // namespace tfeventd::store
