#pragma once

#include <cmath>
#include <cstdint>
#include <vector>

namespace tfeventd::reading {

// A whole curve in a bounded number of buckets, each for a range of steps, with every spike and
// NaN. The ranges double in length as the curve grows. It takes points in any order.
class Outline {
 public:
  // What is not finite only sets `has_nan`. Without anything else, `min` is above `max`.
  struct Bucket {
    bool has_number() const { return min <= max; }
    void take_in(const Bucket& other);

    int64_t first_step = 0;
    int64_t last_step = 0;
    double first = 0;
    double last = 0;
    double min = HUGE_VAL;
    double max = -HUGE_VAL;
    bool has_nan = false;
  };

  // `most` is 2 or more.
  void add(int64_t step, double number, size_t most) {
    if (!buckets_.empty() && std::isfinite(number)) {
      Bucket& end = buckets_.back();
      if (step >= end.last_step && range_of(step) == range_of(end.last_step) && end.has_number()) {
        end.last_step = step;
        end.last = number;
        if (number < end.min) end.min = number;
        if (number > end.max) end.max = number;
        return;
      }
    }
    add_anywhere(step, number, most);
  }

  void shrink_to(size_t most);

  // By step. None is empty.
  const std::vector<Bucket>& buckets() const { return buckets_; }

 private:
  int64_t range_of(int64_t step) const { return step >> doublings_; }
  void add_anywhere(int64_t step, double number, size_t most);

  std::vector<Bucket> buckets_;
  int doublings_ = 0;
};

}  // namespace tfeventd::reading
