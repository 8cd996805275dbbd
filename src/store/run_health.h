#pragma once

#include "os/mutex.h"
#include "store/disk/disk.h"

namespace tfeventd::store {

// The disk did not take a run's events, and the run has logged why. The caller still has them, and
// tries again at `retry_at`.
struct Held : std::system_error {
  Held(std::error_code cause, Clock::time_point retry) : system_error(cause), retry_at(retry) {}

  Clock::time_point retry_at;
};

// How long to wait before the next try, after some failures in a row.
inline Clock::duration pause_after(int failures) {
  using namespace std::chrono_literals;
  return std::min<Clock::duration>(10ms * (1 << std::min(failures - 1, 7)), 1s);
}

// Empty until a disk call has taken long enough to count as stalled.
std::string describe_stall(Clock::time_point call_began);

// What is wrong with a run, when to try again, and what its jobs should be told. It logs each cause
// once. For any thread; it never waits for the disk.
class RunHealth {
 public:
  // What one job has been told.
  struct Cursor {
    uint64_t warnings = 0;
    uint64_t events_at_risk = 0;
  };

  // `label` names the run in messages.
  explicit RunHealth(std::string label) : label_(std::move(label)) {}

  // Lasts as long as a try at the disk, so that a stall shows.
  class Attempt {
   public:
    // Throws Held if it is too early to try again.
    explicit Attempt(RunHealth& health) : health_(health) { health.begin_attempt(); }
    Attempt(const Attempt&) = delete;
    Attempt& operator=(const Attempt&) = delete;
    ~Attempt() { health_.end_attempt(); }

   private:
    RunHealth& health_;
  };

  // `wasted_file`: the attempt left a file of no use behind, so the next must wait longer.
  Held fail(std::error_code cause, bool wasted_file);
  void succeed();

  bool failing();
  // Why the run's events wait; empty if they do not.
  std::string held_up();

  void warn(const std::string& what, uint64_t events_at_risk = 0);
  Cursor cursor();
  std::vector<std::string> warnings_since(Cursor& cursor);
  uint64_t events_at_risk_since(Cursor& cursor);

 private:
  void begin_attempt();
  void end_attempt();

  const std::string label_;
  os::Mutex mutex_;
  std::error_code cause_ GUARDED_BY(mutex_);
  std::vector<std::error_code> logged_ GUARDED_BY(mutex_);
  int failures_ GUARDED_BY(mutex_) = 0;
  int wasted_files_ GUARDED_BY(mutex_) = 0;
  Clock::time_point retry_at_ GUARDED_BY(mutex_);
  std::optional<Clock::time_point> attempt_began_ GUARDED_BY(mutex_);
  std::vector<std::string> latest_warnings_ GUARDED_BY(mutex_);
  Cursor total_ GUARDED_BY(mutex_);
};

}  // namespace tfeventd::store
