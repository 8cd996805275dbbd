#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace tfeventd::reading {

// Chooses at most `max_points` of one tag's numbers so that no spike is lost: the first, the last,
// the NaNs, and the least and greatest of each of equally long stretches. If the NaNs would take
// over a quarter of the points, each stretch keeps only its first.
class Spikes {
 public:
  static constexpr uint32_t kFewestPoints = 5;

  // Of a tag with more than `max_points`, `nans` of which are NaN.
  Spikes(uint64_t points, uint64_t nans, uint32_t max_points);

  // Must be shown all the points in order before keeps() is asked.
  void study(uint64_t point, double number);
  bool keeps(uint64_t point, double number) const;

 private:
  static constexpr uint64_t kNone = UINT64_MAX;

  struct Stretch {
    uint64_t least = kNone;
    uint64_t greatest = kNone;
    uint64_t first_nan = kNone;
    double min = 0;
    double max = 0;
  };

  size_t stretch_of(uint64_t point) const;

  uint64_t points_;
  bool keeps_each_nan_;
  std::vector<Stretch> stretches_;
};

}  // namespace tfeventd::reading
