#pragma once

#include "reading/index/dot.h"

namespace tfeventd::reading::indexing {

// Keeps of one job's curve its last point, and of each bucket of `width` points a regular one, the
// least, the greatest, the first NaN and the first infinity. What it keeps follows from the points
// and the last width alone, however it got there. A width is a power of two, and never falls.
class Sieve {
 public:
  void add(const RunPoint& point, uint64_t width) {
    constexpr size_t kBatch = 256;
    dots_.push_back({point.step, point.wall_time, point.number, count_++});
    if (width > 1 && count_ % kBatch == 0) sift(width);
  }

  std::span<const Dot> sift(uint64_t width);

 private:
  void sift_bucket(std::span<const Dot> bucket);

  std::vector<Dot> dots_;
  size_t done_ = 0;  // The dots before this are of whole buckets, and have been sifted.
  uint64_t width_ = 1;
  uint64_t count_ = 0;
};

}  // namespace tfeventd::reading::indexing
