#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "reading/run_point.h"

namespace tfeventd::reading {

// Finds a tag's last value: its latest point, other than a lone one at a lower step. It takes the
// points that show, in any order.
class LastValue {
 public:
  void add(const RunPoint& point) {
    if ((firm_ && point.comes_before(*firm_)) || (point.is_superseded && get() != nullptr)) return;
    if (point.is_lone) return add_lone(point);
    firm_ = point;
    if (!lone_.empty()) lone_.erase(lone_.begin(), first_after(point));
  }

  void add(const LastValue& other) {
    if (other.firm_) add(*other.firm_);
    for (const RunPoint& point : other.lone_) add(point);
  }

  // Null without any point.
  const RunPoint* get() const {
    if (!lone_.empty() && (!firm_ || lone_.front().step >= firm_->step)) return &lone_.front();
    return firm_ ? &*firm_ : nullptr;
  }

 private:
  std::vector<RunPoint>::iterator first_after(const RunPoint& point) {
    return std::ranges::partition_point(
        lone_, [&](const RunPoint& other) { return other.comes_before(point); });
  }

  void add_lone(const RunPoint& point) {
    const auto after = first_after(point);
    if (after != lone_.end() && after->step >= point.step) return;
    const auto outdone = std::partition_point(
        lone_.begin(), after, [&](const RunPoint& other) { return other.step > point.step; });
    lone_.insert(lone_.erase(outdone, after), point);
  }

  std::optional<RunPoint> firm_;  // The latest that is not lone.
  std::vector<RunPoint> lone_;    // Those after it that may yet be the last. Their steps fall.
};

}  // namespace tfeventd::reading
