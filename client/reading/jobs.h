// The jobs of a run: their order, which of them ran side by side, and whom their purges reach.
#pragma once

#include <tfeventd/reader.h>

#include <algorithm>
#include <optional>
#include <vector>

#include "reading/cuts.h"
#include "reading/pace.h"
#include "reading/run_files.h"
#include "reading/run_point.h"

namespace tfeventd::reading {

struct Purge {
  int64_t step = 0;
  double time = 0;

  bool operator==(const Purge&) const = default;
};

// A time of 0 is one that is not known.
struct Job {
  // A mark of its end, or of that of one of its processes.
  struct End {
    RunState state;
    std::string cause;
    double time;
    bool is_set_aside;  // See Mark.
  };

  // That of its points or, without any, the moment of its latest record other than an End.
  Span time() const { return points.is_known() ? points : Span::at(latest_record); }

  bool is_purged(int64_t step, double wall_time) const {
    const auto next = std::ranges::upper_bound(purges_beside, wall_time, {}, &Purge::time);
    return next != purges_beside.end() && step >= next->step;
  }

  // What its records say.
  uint32_t chain = 0;  // The first file of its chain.
  Place begin;
  Place end;
  double opened = 0;
  double latest_record = 0;
  Span points;
  std::optional<double> latest_value;  // The time of its last event that has a value.
  std::optional<Purge> purge;          // It comes before the job's points.
  int64_t lowest_step = INT64_MAX;     // Of its scalars.
  int64_t highest_step = INT64_MIN;
  bool has_curve = false;  // It has logged a tag at two rising steps.
  Pace pace;
  std::vector<End> ends;
  bool marks_end = false;    // So it runs for as long as it has none.
  bool is_finished = false;  // And has logged nothing since.
  bool takes_over = false;   // The writers of the job before it have begun it, with a purge.
  bool is_over = false;
  bool is_rejoined = false;  // So it is no resume.

  // What arrange() makes of that.
  uint32_t position = 0;
  uint32_t crew = 0;  // The position of the first of the jobs that ran side by side with it.
  int64_t purged_from = kNoCut;
  // These hide only what it had logged by their time. Their times and steps rise.
  std::vector<Purge> purges_beside;
  int64_t revised_from = kNoCut;  // The lowest step for which those have just changed.
};

// Returns the jobs' numbers, from the earliest to the latest.
std::vector<uint32_t> arrange(std::vector<Job>& jobs, const RunFiles& files);

// That of the run's last value or, without any, of its first record.
std::optional<double> last_time(const std::vector<Job>& jobs, const std::vector<uint32_t>& order);

}  // namespace tfeventd::reading
