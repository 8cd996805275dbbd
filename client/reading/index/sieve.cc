#include "reading/index/sieve.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

namespace tfeventd::reading::indexing {

std::span<const Dot> Sieve::sift(uint64_t width) {
  if (width == 1) return dots_;
  if (std::exchange(width_, width) != width) done_ = 0;
  size_t last_bucket = done_;
  for (std::span rest = std::span(dots_).subspan(done_); !rest.empty();) {
    const uint64_t last = rest[0].count | (width - 1);
    const auto end =
        std::ranges::partition_point(rest, [last](const Dot& dot) { return dot.count <= last; });
    last_bucket = done_;
    sift_bucket({rest.begin(), end});
    rest = {end, rest.end()};
  }
  dots_.resize(std::exchange(done_, last_bucket));
  return dots_;
}

// Moves what stays to `done_`, which is not after the bucket's start.
void Sieve::sift_bucket(std::span<const Dot> bucket) {
  enum Role { kRegular, kLeast, kGreatest, kNan, kInfinity, kLast, kRoles };
  const size_t none = bucket.size();
  std::array<size_t, kRoles> kept{0, none, none, none, none, none};
  uint64_t lowest = UINT64_MAX;
  double least = HUGE_VAL;
  double greatest = -HUGE_VAL;
  for (size_t at = 0; at < bucket.size(); ++at) {
    const Dot& dot = bucket[at];
    if (scatter(dot.count) < lowest) {
      lowest = scatter(dot.count);
      kept[kRegular] = at;
    }
    if (!std::isfinite(dot.number)) {
      size_t& first = kept[std::isnan(dot.number) ? kNan : kInfinity];
      first = std::min(first, at);
      continue;
    }
    if (dot.number < least) {
      least = dot.number;
      kept[kLeast] = at;
    }
    if (dot.number > greatest) {
      greatest = dot.number;
      kept[kGreatest] = at;
    }
  }
  if (bucket.back().count + 1 == count_) kept[kLast] = bucket.size() - 1;

  const size_t regular = kept[kRegular];
  std::ranges::sort(kept);
  size_t previous = none;
  for (const size_t at : kept) {
    if (at == none || at == std::exchange(previous, at)) continue;
    dots_[done_] = bucket[at];
    dots_[done_++].is_regular = at == regular;
  }
}

}  // namespace tfeventd::reading::indexing
