#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>

namespace tfeventd::summary {

struct Moments {
  double min = std::numeric_limits<double>::infinity();
  double max = -std::numeric_limits<double>::infinity();
  double sum = 0;
  double sum_squares = 0;

  void add(const Moments& other) {
    min = std::min(min, other.min);
    max = std::max(max, other.max);
    sum += other.sum;
    sum_squares += other.sum_squares;
  }

  // If not, a value was not finite or the squares overflowed, and min and max may be wrong.
  bool all_finite() const { return std::isfinite(sum_squares); }
};

// T is float or double. The sums are taken as doubles.
template <class T>
Moments moments_of(std::span<const T> values);

}  // namespace tfeventd::summary
