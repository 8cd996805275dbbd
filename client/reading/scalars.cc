#include "reading/scalars.h"

#include "reading/in_parallel.h"
#include "reading/run_reader.h"

namespace tfeventd::reading {
namespace {

std::vector<Curve> collect(RunReader& reader) {
  std::deque<Curve> curves;
  std::vector<Curve*> by_series;
  while (const Reading* reading = reader.next()) {
    if (!take_scalar(reader, *reading)) continue;
    const size_t index = reading->series->index;
    if (index >= by_series.size()) by_series.resize(index + 1);
    if (by_series[index] == nullptr)
      by_series[index] = &curves.emplace_back(Curve{reading->series->tag});
    by_series[index]->points.push_back({reading->step, reading->wall_time, *reading->number});
  }
  std::vector<Curve> in_order;
  in_order.reserve(curves.size());
  for (Curve* curve : by_series) {
    if (curve != nullptr) in_order.push_back(std::move(*curve));
  }
  return in_order;
}

}  // namespace

std::vector<std::vector<Curve>> read_scalars(std::span<const Folder* const> runs,
                                             const Patterns& tags, const Listener& listener) {
  return in_parallel(runs.size(), [&](size_t run) {
    return RunReader(*runs[run], tags, listener).collect_surviving(collect);
  });
}

}  // namespace tfeventd::reading
