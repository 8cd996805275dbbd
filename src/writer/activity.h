#pragma once

#include "queue/consumer.h"
#include "store/run.h"

namespace tfeventd::writer {

using store::Clock;

// Ends a writer thread's work for good.
struct Abandoned {};

// Tells a slow disk from a healthy one whose odd write takes long, as happens on a busy machine. It
// takes three slow writes in a row, or more than one in three for longer. For one thread.
class DiskSpeed {
 public:
  // Returns whether the disk is slow.
  bool add_write(uint64_t bytes, std::chrono::nanoseconds took);

 private:
  int score_ = 0;
};

// What one client's writer is doing at the disk, for those who wait for it: the client, status and
// later jobs of its runs. For any thread.
class Activity {
 public:
  struct Report {
    std::string run;                  // The name of the run that is being worked on, if any.
    const store::Run* at = nullptr;   // The same, once it is looked up. Only for comparing.
    std::string held_up;              // Why that takes long, if it does.
    Clock::time_point progressed_at;  // When it last released something.
  };

  // A try counts as lagging once it has failed, or has taken `slow_after`. `ring` is told of that.
  void begin_try(const std::string& run, const store::Run* at,
                 std::optional<Clock::duration> slow_after);
  // `failure` is empty if the try succeeded.
  void end_try(queue::Consumer& ring, std::string failure);
  void progressed();
  void check_lag(queue::Consumer& ring);

  Report report();

  // Throws Abandoned, at once, if abandon() has been called or is called meanwhile.
  void pause_until(Clock::time_point time);
  void abandon();
  // Ends the current pause, or else the next.
  void cut_pause_short();

  // These are for the writer thread alone.
  std::function<void()> after_each_pause;  // For what must not wait until the disk is well.
  DiskSpeed disk_speed;

 private:
  os::Mutex mutex_;  // Never held across a disk call.
  std::condition_variable pause_ends_;
  Report now_ GUARDED_BY(mutex_);
  Clock::time_point began_ GUARDED_BY(mutex_);
  std::optional<Clock::time_point> slow_at_ GUARDED_BY(mutex_);
  bool abandoned_ GUARDED_BY(mutex_) = false;
  bool cut_short_ GUARDED_BY(mutex_) = false;
};

}  // namespace tfeventd::writer
