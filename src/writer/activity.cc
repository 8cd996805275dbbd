#include "writer/activity.h"

#include <utility>

namespace tfeventd::writer {

using namespace std::chrono_literals;

bool DiskSpeed::add_write(uint64_t bytes, std::chrono::nanoseconds took) {
  constexpr int kSlowFrom = 5;
  const auto usual = 1ms + std::chrono::nanoseconds(10 * bytes);  // 100 MB a second.
  score_ = std::clamp(score_ + (took > usual ? 2 : -1), 0, kSlowFrom + 1);
  return score_ >= kSlowFrom;
}

void Activity::begin_try(const std::string& run, const store::Run* at,
                         std::optional<Clock::duration> slow_after) {
  const os::Lock lock(mutex_);
  now_.run = run;
  now_.at = at;
  began_ = Clock::now();
  slow_at_ = slow_after ? std::optional(began_ + *slow_after) : std::nullopt;
}

void Activity::end_try(queue::Consumer& ring, std::string failure) {
  const os::Lock lock(mutex_);
  const bool failed = !failure.empty();
  if (failed || slow_at_) ring.set_lagging(failed || Clock::now() > *slow_at_);
  slow_at_.reset();
  now_.held_up = std::move(failure);
}

void Activity::progressed() {
  const os::Lock lock(mutex_);
  now_ = {.progressed_at = Clock::now()};
  slow_at_.reset();
}

void Activity::check_lag(queue::Consumer& ring) {
  const os::Lock lock(mutex_);
  if (slow_at_ && Clock::now() > *slow_at_) ring.set_lagging(true);
}

Activity::Report Activity::report() {
  const os::Lock lock(mutex_);
  Report report = now_;
  if (!report.run.empty() && report.held_up.empty()) report.held_up = store::describe_stall(began_);
  return report;
}

void Activity::pause_until(Clock::time_point time) {
  os::Lock lock(mutex_);
  while (!abandoned_ && !std::exchange(cut_short_, false) && Clock::now() < time) {
    mutex_.wait_until(pause_ends_, time);
  }
  if (abandoned_) throw Abandoned();
  lock.unlock();
  after_each_pause();
}

void Activity::cut_pause_short() {
  const os::Lock lock(mutex_);
  cut_short_ = true;
  pause_ends_.notify_all();
}

void Activity::abandon() {
  const os::Lock lock(mutex_);
  abandoned_ = true;
  pause_ends_.notify_all();
}

}  // namespace tfeventd::writer
