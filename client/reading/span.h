#pragma once

#include <algorithm>
#include <cmath>

namespace tfeventd::reading {

// A job's time. Without any, each comparison with its middle fails.
struct Span {
  double start = HUGE_VAL;
  double end = -HUGE_VAL;

  static Span at(double time) { return time > 0 ? Span{time, time} : Span{}; }

  // A time of 0 is not known.
  void take_in(double time) {
    if (time > 0) *this = {std::min(start, time), std::max(end, time)};
  }

  bool is_known() const { return start <= end; }
  double middle() const { return (start + end) / 2; }
  bool holds(double time) const { return start < time && time < end; }
};

// Whether they overlap for over half of the shorter one, which is when one holds the other's
// middle.
inline bool ran_side_by_side(const Span& one, const Span& other) {
  return one.holds(other.middle()) || other.holds(one.middle());
}

}  // namespace tfeventd::reading
