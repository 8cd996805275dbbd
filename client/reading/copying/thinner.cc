#include "reading/copying/thinner.h"

#include <cmath>

namespace tfeventd::reading {

void Thinner::count(const RunPoint& point) {
  if (points_++ == 0 || is_earlier_by_step(end_, point)) {
    end_ = point;
  } else {
    came_in_order_ = false;
  }
  numbers_ += point.has_number;
  nans_ += std::isnan(point.number);
  last_value_.add(point);
}

void Thinner::plan(uint32_t max_points, bool keeps_spikes) {
  if (max_points == 0 || points_ <= max_points) return;
  most_ = max_points;
  keeps_spikes = keeps_spikes && numbers_ > 0;
  // A last value that is not the curve's end needs a place: its own or, if none is spare, the
  // end's.
  if (last_value_.get()->place != end_.place) {
    keeps_end_ = most_ > (keeps_spikes ? Spikes::kFewestPoints : 2);
    most_ -= keeps_end_ ? 1 : 0;
  }
  if (keeps_spikes) spikes_.emplace(points_, nans_, most_);
}

void Thinner::study(const RunPoint& point) {
  const uint64_t index = studied_++;
  if (spikes_ && point.has_number) spikes_->study(index, point.number);
}

Thinner::Verdict Thinner::choose(const RunPoint& point) {
  const bool is_chosen = is_due(seen_++, point) && (keeps_end_ || point.place != end_.place);
  if (has_passed_last_value_) return is_chosen ? Verdict::kKeepAsSuperseded : Verdict::kLeave;
  has_passed_last_value_ = points_ > 0 && point.place == last_value_.get()->place;
  return is_chosen || has_passed_last_value_ ? Verdict::kKeep : Verdict::kLeave;
}

bool Thinner::is_due(uint64_t index, const RunPoint& point) {
  if (most_ == 0) return true;
  if (spikes_) return spikes_->keeps(index, point.number);
  // Point k of the result is point k * (points - 1) / (most - 1), rounded up.
  const bool due = __uint128_t{index} * (most_ - 1) >= __uint128_t{kept_} * (points_ - 1);
  if (due) ++kept_;
  return due;
}

}  // namespace tfeventd::reading
