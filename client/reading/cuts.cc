#include "reading/cuts.h"

#include <algorithm>

namespace tfeventd::reading {

Cuts::Cuts(std::vector<Cut> cuts) {
  std::ranges::sort(cuts, {}, &Cut::position);
  nodes_.reserve(2 * cuts.size());
  nodes_.resize(cuts.size());
  for (const auto& [position, time, step] : cuts) {
    const Span middle = time.is_known() ? Span{time.middle(), time.middle()} : Node().common;
    nodes_.push_back({step, position, time, middle});
  }
  for (size_t index = cuts.size(); index-- > 1;) {
    const Node& a = nodes_[2 * index];
    const Node& b = nodes_[2 * index + 1];
    nodes_[index] = {
        std::min(a.lowest_step, b.lowest_step),
        std::max(a.last_position, b.last_position),
        {std::max(a.common.start, b.common.start), std::min(a.common.end, b.common.end)},
        {std::min(a.middles.start, b.middles.start), std::max(a.middles.end, b.middles.end)}};
  }
}

int64_t Cuts::lowest_for(uint32_t position, const Span& time) const {
  int64_t lowest = kNoCut;
  if (!nodes_.empty()) search(1, position, time, lowest);
  return lowest;
}

void Cuts::search(size_t index, uint32_t position, const Span& time, int64_t& lowest) const {
  const Node& node = nodes_[index];
  const bool all_ran_beside = node.common.holds(time.middle()) ||
                              (time.holds(node.middles.start) && time.holds(node.middles.end));
  if (node.lowest_step >= lowest || node.last_position <= position || all_ran_beside) return;
  if (2 * index >= nodes_.size()) {
    lowest = node.lowest_step;
    return;
  }
  const size_t first = 2 * index + (nodes_[2 * index].lowest_step == node.lowest_step ? 0 : 1);
  search(first, position, time, lowest);
  search(first ^ 1, position, time, lowest);
}

}  // namespace tfeventd::reading
