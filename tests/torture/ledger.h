// What the jobs and their torturer share, in a mapped file that outlives any kill. All atomics are
// sequentially consistent.
#pragma once

#include <fcntl.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include "os/mapping.h"

namespace tfeventd::torture {

inline constexpr size_t kMostJobs = 64;
inline constexpr size_t kThreads = 3;
inline constexpr size_t kRunsPerJob = 3;
inline constexpr size_t kStreamsPerJob = kThreads * kRunsPerJob;
inline constexpr size_t kLargestPayload = 3 << 19;

// One thread's calls on one run. Their tag is the stream's number, and their steps count from 0.
struct Stream {
  std::atomic<int64_t> begun;
  std::atomic<int64_t> returned;
};

enum class Order { kWork, kClose, kExitWithoutClose, kCrashInCall };

struct JobState {
  std::atomic<bool> ready;
  std::atomic<Order> order;
};

struct Ledger {
  std::atomic<int64_t> allowance;  // Bytes that the jobs may still log; without any they are idle.
  std::array<JobState, kMostJobs> jobs;
  std::array<Stream, kMostJobs * kStreamsPerJob> streams;
};

class LedgerFile {
 public:
  explicit LedgerFile(const std::filesystem::path& folder)
      : memory_(open(folder / "ledger"), sizeof(Ledger)) {}

  Ledger& operator*() const { return *reinterpret_cast<Ledger*>(memory_.data()); }
  Ledger* operator->() const { return &**this; }

 private:
  static os::Fd open(const std::filesystem::path& path) {
    os::Fd file(::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
    if (!file || ::ftruncate(file.get(), sizeof(Ledger)) != 0) {
      throw std::system_error(errno, std::generic_category(), path);
    }
    return file;
  }

  os::Mapping memory_;
};

// All jobs share their first run; the last is opened and closed over and over.
inline std::string run_of(size_t stream) {
  const std::string job = std::to_string(stream / kStreamsPerJob);
  const size_t run = stream % kRunsPerJob;
  return run == 0 ? "shared" : run == 1 ? "own-" + job : "reopened-" + job;
}

// What an event that is no scalar carries.
std::string_view payload(size_t stream, int64_t step, size_t bytes);

// The life of a job process, until its order ends it.
void run_job(const std::filesystem::path& folder, size_t job, uint64_t seed);

}  // namespace tfeventd::torture
