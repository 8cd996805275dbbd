#include "reading/outline.h"

#include <algorithm>

namespace tfeventd::reading {

void Outline::Bucket::take_in(const Bucket& other) {
  if (other.has_number()) {
    if (!has_number() || other.first_step < first_step) first = other.first;
    if (!has_number() || other.last_step >= last_step) last = other.last;
  }
  first_step = std::min(first_step, other.first_step);
  last_step = std::max(last_step, other.last_step);
  min = std::min(min, other.min);
  max = std::max(max, other.max);
  has_nan = has_nan || other.has_nan;
}

void Outline::add_anywhere(int64_t step, double number, size_t most) {
  const Bucket point = std::isfinite(number)
                           ? Bucket{step, step, number, number, number, number}
                           : Bucket{.first_step = step, .last_step = step, .has_nan = true};
  const auto range = [this](const Bucket& bucket) { return range_of(bucket.first_step); };
  const auto place = std::ranges::lower_bound(buckets_, range(point), {}, range);
  if (place != buckets_.end() && range(*place) == range(point)) return place->take_in(point);
  buckets_.insert(place, point);
  shrink_to(most);
}

void Outline::shrink_to(size_t most) {
  while (buckets_.size() > most) {
    ++doublings_;
    size_t last = 0;
    for (size_t next = 1; next < buckets_.size(); ++next) {
      if (range_of(buckets_[next].first_step) == range_of(buckets_[last].first_step)) {
        buckets_[last].take_in(buckets_[next]);
      } else {
        buckets_[++last] = buckets_[next];
      }
    }
    buckets_.resize(last + 1);
  }
}

}  // namespace tfeventd::reading
