#include "reading/copying/spikes.h"

#include <algorithm>
#include <cmath>

namespace tfeventd::reading {

Spikes::Spikes(uint64_t points, uint64_t nans, uint32_t max_points)
    : points_(points),
      keeps_each_nan_(nans <= max_points / 4),
      stretches_(keeps_each_nan_ ? (max_points - 2 - nans) / 2 : (max_points - 2) / 3) {}

void Spikes::study(uint64_t point, double number) {
  Stretch& stretch = stretches_[stretch_of(point)];
  if (std::isnan(number)) {
    stretch.first_nan = std::min(stretch.first_nan, point);
    return;
  }
  if (stretch.least == kNone || number < stretch.min) {
    stretch.least = point;
    stretch.min = number;
  }
  if (stretch.greatest == kNone || number > stretch.max) {
    stretch.greatest = point;
    stretch.max = number;
  }
}

bool Spikes::keeps(uint64_t point, double number) const {
  const Stretch& stretch = stretches_[stretch_of(point)];
  return point == 0 || point + 1 == points_ || (keeps_each_nan_ && std::isnan(number)) ||
         point == stretch.least || point == stretch.greatest || point == stretch.first_nan;
}

size_t Spikes::stretch_of(uint64_t point) const {
  const auto stretch = static_cast<size_t>(__uint128_t{point} * stretches_.size() / points_);
  return std::min(stretch, stretches_.size() - 1);  // The file may have been replaced meanwhile.
}

}  // namespace tfeventd::reading
