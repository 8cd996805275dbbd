// How a run ended, from how its jobs did.
#pragma once

#include <tfeventd/reader.h>

#include <span>
#include <string>
#include <string_view>

namespace tfeventd::reading {

struct Job;

inline std::string_view first_line_of(std::string_view cause) {
  return cause.substr(0, cause.find('\n'));
}

// What the files say of a job's or a run's end, whatever the time is now.
struct Ending {
  // `now` is a wall time.
  RunState state_at(double now) const {
    return stored == RunState::kRunning && now > silent_from ? RunState::kSilent : stored;
  }

  bool has_died() const { return stored == RunState::kFailed || stored == RunState::kKilled; }
  std::string_view first_line() const { return first_line_of(cause); }

  bool operator==(const Ending&) const = default;

  RunState stored = RunState::kUnknown;  // Never kSilent.
  std::string cause;                     // Of a death. It may hold any bytes.
  double time = 0;         // Of the mark or, while it is running, of its latest value.
  double silent_from = 0;  // While it is running.
  double curve_began = 0;  // When the run's latest job with a curve logged its first point.
};

// Of several deaths it gives the first, of which the other processes usually died.
Ending ending_of(const Job& job);

// `order` is that of arrange().
Ending ending_of(std::span<const Job> jobs, std::span<const uint32_t> order);

// A run and its sub-runs are logged by the same jobs, though only some of them may have curves. So
// a curve in one replaces the earlier jobs of all, and none is silent while another is not.
void join_endings(std::span<Ending* const> family);

// That of a run whose results are in two folders.
Ending worse_of(const Ending& one, const Ending& other);

double wall_time_now();

}  // namespace tfeventd::reading
