#pragma once

#include <array>
#include <atomic>

#include "store/disk/disk_quota.h"

namespace tfeventd::store {

// How long calls took. For any thread; the counters order nothing.
struct Latencies {
  static constexpr std::array kUpperSeconds{0.0001, 0.0005, 0.001, 0.005, 0.01, 0.05,
                                            0.1,    0.5,    1.0,   5.0,   30.0};

  std::array<std::atomic<uint64_t>, kUpperSeconds.size() + 1> counts{};
  std::atomic<uint64_t> nanoseconds{0};
};

// Another disk, with each write charged to the quota, and each write and sync timed.
class MeteredDisk : public Disk {
 public:
  MeteredDisk(Disk& inner, const CurrentSettings& settings)
      : quota(inner, settings), inner_(inner) {}

  std::unique_ptr<File> open(const Folder& folder, const std::string& name, Mode mode) override;

  Folder resolve(const Folder& folder) override { return inner_.resolve(folder); }
  std::vector<std::string> list(const Folder& folder) override { return inner_.list(folder); }
  std::optional<FileStatus> status(const Folder& folder, const std::string& name) override {
    return inner_.status(folder, name);
  }
  void sync_folder(const Folder& folder) override { inner_.sync_folder(folder); }
  void rename(const Folder& folder, const std::string& from, const std::string& to) override {
    inner_.rename(folder, from, to);
  }
  void remove(const Folder& folder, const std::string& name) override {
    inner_.remove(folder, name);
  }
  os::Fd lock_folder(const Folder& folder) override { return inner_.lock_folder(folder); }

  DiskQuota quota;
  Latencies writes;
  Latencies syncs;

 private:
  Disk& inner_;
};

}  // namespace tfeventd::store
