#pragma once

#include <optional>

#include "reading/copying/spikes.h"
#include "reading/last_value.h"

namespace tfeventd::reading {

// The order of one tag's points in a thinned copy.
inline bool is_earlier_by_step(const RunPoint& one, const RunPoint& other) {
  return one.step != other.step ? one.step < other.step : one.comes_before(other);
}

// Chooses which of a tag's points stay: evenly spaced ones or its spikes, and in any case its ends
// and its last value. It is shown all the points up to three times.
class Thinner {
 public:
  // The first time, in any order.
  void count(const RunPoint& point);

  // Whether they have come in the order of their steps.
  bool came_in_order() const { return came_in_order_; }

  // A `max_points` of 0 keeps all.
  void plan(uint32_t max_points, bool keeps_spikes);

  // From here on, in the order of their steps. This time only for spikes.
  void study(const RunPoint& point);

  enum class Verdict { kLeave, kKeep, kKeepAsSuperseded };
  Verdict choose(const RunPoint& point);

 private:
  bool is_due(uint64_t index, const RunPoint& point);

  uint64_t points_ = 0;
  uint64_t numbers_ = 0;
  uint64_t nans_ = 0;
  LastValue last_value_;
  RunPoint end_;  // The last by step.
  bool came_in_order_ = true;

  uint32_t most_ = 0;  // 0 keeps all.
  bool keeps_end_ = true;
  std::optional<Spikes> spikes_;
  uint64_t studied_ = 0;

  uint64_t seen_ = 0;
  uint64_t kept_ = 0;
  bool has_passed_last_value_ = false;
};

}  // namespace tfeventd::reading
