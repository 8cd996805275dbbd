#include "store/disk/metered_disk.h"

#include <algorithm>

namespace tfeventd::store {
namespace {

// Counts its own lifetime.
struct Timer {
  ~Timer() {
    const std::chrono::nanoseconds took = Clock::now() - began;
    const auto& uppers = Latencies::kUpperSeconds;
    const double seconds = std::chrono::duration<double>(took).count();
    ++into.counts[std::ranges::lower_bound(uppers, seconds) - uppers.begin()];
    into.nanoseconds += took.count();
  }

  Latencies& into;
  const Clock::time_point began = Clock::now();
};

class MeteredFile : public File {
 public:
  MeteredFile(std::unique_ptr<File> inner, MeteredDisk& disk, Folder folder)
      : inner_(std::move(inner)), disk_(disk), folder_(std::move(folder)) {}

  void expect(uint64_t bytes) override {
    if (bytes <= paid_) return;
    disk_.quota.charge(folder_, bytes - paid_);
    paid_ = bytes;
  }

  size_t write(uint64_t offset, std::string_view bytes) override {
    expect(bytes.size());
    const Timer timer{disk_.writes};
    const size_t written = inner_->write(offset, bytes);
    paid_ -= written;
    return written;
  }

  void sync() override {
    const Timer timer{disk_.syncs};
    inner_->sync();
  }

  size_t read(uint64_t offset, std::span<char> into) override { return inner_->read(offset, into); }
  void check_writes() override { inner_->check_writes(); }
  FileStatus status() override { return inner_->status(); }
  void lock() override { inner_->lock(); }
  void truncate(uint64_t size) override { inner_->truncate(size); }

 private:
  const std::unique_ptr<File> inner_;
  MeteredDisk& disk_;
  const Folder folder_;
  uint64_t paid_ = 0;  // Charged, and not yet written.
};

}  // namespace

std::unique_ptr<File> MeteredDisk::open(const Folder& folder, const std::string& name, Mode mode) {
  if (mode == Mode::kCreate) quota.charge(folder, DiskQuota::kEntryBytes);
  auto file = inner_.open(folder, name, mode);
  return file ? std::make_unique<MeteredFile>(std::move(file), *this, folder) : nullptr;
}

}  // namespace tfeventd::store
