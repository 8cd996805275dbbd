#include "store/run_health.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <utility>

namespace tfeventd::store {

using namespace std::chrono_literals;

std::string describe_stall(Clock::time_point call_began) {
  const auto waited = Clock::now() - call_began;
  return waited < 1s ? "" : fmt::format("the file system has not answered for {} s", waited / 1s);
}

Held RunHealth::fail(std::error_code cause, bool wasted_file) {
  const os::Lock lock(mutex_);
  if (std::find(logged_.begin(), logged_.end(), cause) == logged_.end()) {
    logged_.push_back(cause);
    spdlog::warn("{} is held up: {}; its events are kept until the disk takes them", label_,
                 cause.message());
  }
  cause_ = cause;
  auto delay = pause_after(++failures_);
  if (wasted_file && ++wasted_files_ > 2) {
    delay = std::min<Clock::duration>(1s * (1 << std::min(wasted_files_ - 3, 6)), 60s);
  }
  retry_at_ = Clock::now() + delay;
  return {cause_, retry_at_};
}

void RunHealth::succeed() {
  const os::Lock lock(mutex_);
  if (!cause_) return;
  spdlog::info("{} is being written again", label_);
  cause_.clear();
  logged_.clear();
  failures_ = 0;
  wasted_files_ = 0;
}

bool RunHealth::failing() {
  const os::Lock lock(mutex_);
  return static_cast<bool>(cause_);
}

void RunHealth::begin_attempt() {
  const os::Lock lock(mutex_);
  // These can get events refused, which only a real try may do. Such a try is cheap.
  const bool may_refuse = wasted_files_ == 0 && (is_denial(cause_) || is_about_the_name(cause_));
  if (cause_ && !may_refuse && Clock::now() < retry_at_) throw Held(cause_, retry_at_);
  attempt_began_ = Clock::now();
}

void RunHealth::end_attempt() {
  const os::Lock lock(mutex_);
  attempt_began_.reset();
}

std::string RunHealth::held_up() {
  const os::Lock lock(mutex_);
  const std::string stall = attempt_began_ ? describe_stall(*attempt_began_) : "";
  return stall.empty() && cause_ ? cause_.message() : stall;
}

void RunHealth::warn(const std::string& what, uint64_t events_at_risk) {
  constexpr size_t kKeptWarnings = 4;
  const os::Lock lock(mutex_);
  if (latest_warnings_.size() == kKeptWarnings) latest_warnings_.erase(latest_warnings_.begin());
  latest_warnings_.push_back(label_ + ": " + what);
  spdlog::warn("{}", latest_warnings_.back());
  ++total_.warnings;
  total_.events_at_risk += events_at_risk;
}

RunHealth::Cursor RunHealth::cursor() {
  const os::Lock lock(mutex_);
  return total_;
}

std::vector<std::string> RunHealth::warnings_since(Cursor& cursor) {
  const os::Lock lock(mutex_);
  const auto fresh = std::min(total_.warnings - cursor.warnings, latest_warnings_.size());
  cursor.warnings = total_.warnings;
  return {latest_warnings_.end() - static_cast<ptrdiff_t>(fresh), latest_warnings_.end()};
}

uint64_t RunHealth::events_at_risk_since(Cursor& cursor) {
  const os::Lock lock(mutex_);
  return total_.events_at_risk - std::exchange(cursor.events_at_risk, total_.events_at_risk);
}

}  // namespace tfeventd::store
