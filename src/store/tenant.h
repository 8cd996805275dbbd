#pragma once

#include <atomic>
#include <cstdint>

namespace tfeventd::store {

class Run;

// A client, as the other clients of its runs see it. What a dead job left behind must come before
// the events of the job that resumes it, or TensorBoard shows the old points in place of the new.
// The atomics are polled, and order nothing.
struct Tenant {
  const uint64_t arrival = arrivals.fetch_add(1, std::memory_order_relaxed);
  std::atomic<bool> gone{false};
  std::atomic<bool> writing{false};
  std::atomic<const Run*> working_on{nullptr};  // Null too while it looks up a folder.

  static inline std::atomic<uint64_t> arrivals{0};
};

// Whether a client that came earlier, and has gone, still holds a run.
enum class Predecessor {
  kNone,
  kElsewhere,  // It is writing another run.
  kQueueing,   // Its next frames are being read, or wait for room.
  kWorkingOnIt,
};

}  // namespace tfeventd::store
