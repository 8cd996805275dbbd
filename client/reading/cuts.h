#pragma once

#include <cstdint>
#include <vector>

#include "reading/span.h"

namespace tfeventd::reading {

// In place of the step from which points are hidden, if none are.
inline constexpr int64_t kNoCut = INT64_MAX;

// The steps from which jobs hide the points of earlier ones. A run can have thousands of jobs, one
// after the other or all at once, so it is a tree, in which a search passes over many at a time.
class Cuts {
 public:
  struct Cut {
    uint32_t position;  // It concerns the jobs before this one.
    Span time;
    int64_t step;
  };

  explicit Cuts(std::vector<Cut> cuts);

  // The lowest of those that concern a job, and did not run beside it.
  int64_t lowest_for(uint32_t position, const Span& time) const;

 private:
  // The bounds of the cuts below it.
  struct Node {
    int64_t lowest_step = kNoCut;
    uint32_t last_position = 0;
    Span common{-HUGE_VAL, HUGE_VAL};  // The time that all of them have.
    Span middles;
  };

  void search(size_t index, uint32_t position, const Span& time, int64_t& lowest) const;

  std::vector<Node> nodes_;  // The children of n are 2n and 2n + 1; the second half are the cuts.
};

}  // namespace tfeventd::reading
