#include "store/disk/disk_quota.h"

#include <sys/statvfs.h>

#include <algorithm>
#include <system_error>

#include "os/error.h"

namespace tfeventd::store {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

// Apart from any errno.
constexpr int kUserAtLimit = 1001;
constexpr int kAtFloor = 1002;

class QuotaCategory : public std::error_category {
 public:
  const char* name() const noexcept override { return "quota"; }
  std::string message(int code) const override {
    return code == kUserAtLimit
               ? "the user's runs fill their share of the disk (max_disk_bytes_per_user in the "
                 "daemon's config), so delete some"
               : "the disk is down to the free space that the daemon leaves (min_free_bytes in its "
                 "config)";
  }
};

[[noreturn]] void fail(int code) {
  static const QuotaCategory category;
  throw std::system_error(code, category);
}

// Follows no symbolic link, and passes over what goes away meanwhile.
uint64_t measure(const fs::path& home) {
  uint64_t bytes = 0;
  std::vector<fs::path> folders{home};
  while (!folders.empty()) {
    std::error_code failed;
    fs::directory_iterator entry(folders.back(), failed);
    folders.pop_back();
    for (; !failed && entry != fs::directory_iterator(); entry.increment(failed)) {
      std::error_code gone;
      const fs::file_type type = entry->symlink_status(gone).type();
      const uint64_t size = type == fs::file_type::regular ? entry->file_size(gone) : 0;
      if (!gone) bytes += DiskQuota::kEntryBytes + size;
      if (type == fs::file_type::directory) folders.push_back(entry->path());
    }
  }
  return bytes;
}

}  // namespace

// Between measurements the figures only count our own writes. One that would refuse a write is
// measured again first, since someone may have deleted something.
void DiskQuota::charge(const Folder& folder, uint64_t bytes) {
  if (!folder.in_logdir()) return;
  const auto settings = settings_.get();
  if (const uint64_t floor = settings->min_free_bytes; floor > 0) {
    if (Clock::now() - free_measured_at_.load() > 1s || free_ < floor + bytes) measure_free_space();
    uint64_t free = free_;
    do {
      if (free < floor + bytes) fail(kAtFloor);
    } while (!free_.compare_exchange_weak(free, free - bytes));
  }

  const uint64_t limit = settings->max_disk_bytes_per_user;
  if (limit == 0 || !folder.user) return;
  Usage& usage = usage_of(*folder.user);
  const os::Lock lock(usage.mutex);
  usage.measure_if_older(folder, usage.bytes + bytes > limit ? 200ms : 5min);
  if (usage.bytes + bytes > limit) fail(kUserAtLimit);
  usage.bytes += bytes;
}

void DiskQuota::Usage::measure_if_older(const Folder& home, Clock::duration age) {
  const auto now = Clock::now();
  if (measured_at != Clock::time_point() && now - measured_at < std::max(age, 10 * took)) return;
  bytes = measure(home.root);
  measured_at = Clock::now();
  took = measured_at - now;
}

void DiskQuota::measure_free_space() {
  struct statvfs space{};
  // Until the log directory is made, the folder above it tells.
  for (fs::path at = settings_->logdir; ::statvfs(at.c_str(), &space) != 0; at = at.parent_path()) {
    if (errno != ENOENT || !at.has_relative_path()) os::fail();
  }
  // Some file systems have no size.
  free_ = space.f_blocks == 0 ? INT64_MAX : uint64_t{space.f_bavail} * space.f_frsize;
  free_measured_at_ = Clock::now();
}

void DiskQuota::refresh(uid_t user) {
  if (refreshing_.exchange(true)) return;
  try {
    measure_free_space();
    if (settings_->per_user && settings_->max_disk_bytes_per_user > 0) {
      const Folder home = disk_.resolve({.root = settings_->logdir, .user = user});
      Usage& usage = usage_of(user);
      const os::Lock lock(usage.mutex);
      usage.measure_if_older(home, 1s);
    }
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): the next write reports it.
  }
  refreshing_ = false;
}

DiskQuota::Usage& DiskQuota::usage_of(uid_t user) {
  const os::Lock lock(mutex_);
  return usage_[user];
}

}  // namespace tfeventd::store
