// How a run ended, from how its jobs did.
#pragma once

#include <tfeventd/reader.h>

#include <span>
#include <string>
#include <string_view>

namespace tfeventd::reading {

struct Job;

// What the files say of a job's or a run's end, whatever the time is now.
struct Ending {
  // `now` is a wall time.
  State state_at(double now) const {
    return stored == State::kRunning && now > silent_from ? State::kSilent : stored;
  }

  bool has_died() const { return stored == State::kFailed || stored == State::kKilled; }
  std::string_view first_line() const { return std::string_view(cause).substr(0, cause.find('\n')); }

  bool operator==(const Ending&) const = default;

  State stored = State::kUnknown;  // Never kSilent.
  std::string cause;               // Of a death. It may hold any bytes.
  double time = 0;                 // Of the mark, if there is one and it has a time.
  double silent_from = 0;          // While it is running.
};

// Of several deaths it gives the first, of which the other processes usually died.
Ending ending_of(const Job& job);

// `order` is that of arrange().
Ending ending_of(std::span<const Job> jobs, std::span<const uint32_t> order);

// That of a run whose results are in two folders.
Ending worse_of(const Ending& one, const Ending& other);

double wall_time_now();

}  // namespace tfeventd::reading
