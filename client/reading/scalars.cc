#include "reading/scalars.h"

#include "reading/in_parallel.h"
#include "reading/run_reader.h"

namespace tfeventd::reading {
namespace {

// A tag's stored points. Of what the rules need it keeps only what they have in common, so that a
// point takes no more memory than in the result.
struct Stored {
  struct Stretch {
    RunPoint first;
    size_t size = 0;
  };

  std::deque<Point<double>> points;
  std::vector<Stretch> stretches;  // One for each job.
  bool is_revised = false;
};

// In their order, and without those that are hidden.
std::deque<Point<double>> shown(Stored& stored, const Series& series, const RunReader& reader) {
  struct Turn {
    std::deque<Point<double>> points;
    bool is_merged = false;
  };
  std::map<uint32_t, Turn> turns;
  for (auto& [point, size] : stored.stretches) {
    reader.judge(series, point);
    Turn& turn = turns[point.turn];
    turn.is_merged = point.is_merged;
    for (; size > 0; --size, stored.points.pop_front()) {
      point.step = stored.points.front().step;
      point.wall_time = stored.points.front().wall_time;
      reader.judge(series, point);
      if (point.is_shown) turn.points.push_back(stored.points.front());
    }
  }
  std::deque<Point<double>> all;
  for (auto& [number, turn] : turns) {
    if (turn.is_merged) {
      std::ranges::stable_sort(turn.points, {}, [](const Point<double>& point) {
        return std::pair(point.wall_time, point.step);
      });
    }
    for (; !turn.points.empty(); turn.points.pop_front()) all.push_back(turn.points.front());
  }
  return all;
}

std::vector<Curve> read_curves(const Folder& run, const Patterns& tags, const Listener& listener) {
  RunReader reader(run.name, tags, listener);
  std::vector<std::unique_ptr<Stored>> by_series;
  const auto add = [&](const Series& series, const RunPoint& point) {
    if (series.kind != Kind::kScalar) return;
    if (!point.has_number) return reader.events().warn_of_no_number(series, point.step);
    if (series.index >= by_series.size()) by_series.resize(series.index + 1);
    if (!by_series[series.index]) by_series[series.index] = std::make_unique<Stored>();
    Stored& stored = *by_series[series.index];
    if (stored.stretches.empty() || stored.stretches.back().first.job != point.job) {
      stored.stretches.push_back({point});
    }
    ++stored.stretches.back().size;
    stored.points.push_back({point.step, point.wall_time, point.number});
  };
  const auto revisions = reader.read(run.event_files, {add});
  for (const RunReader::Revision& revision : revisions.value()) {
    const size_t index = revision.series->index;
    if (index < by_series.size() && by_series[index]) by_series[index]->is_revised = true;
  }

  std::vector<Curve> curves;
  curves.reserve(by_series.size());
  for (size_t index = 0; index < by_series.size(); ++index) {
    const std::unique_ptr<Stored> stored = std::move(by_series[index]);
    if (!stored) continue;
    const Series& series = reader.events().tags()[index];
    if (stored->is_revised) stored->points = shown(*stored, series, reader);
    if (!stored->points.empty()) curves.push_back({series.tag, std::move(stored->points)});
  }
  return curves;
}

}  // namespace

std::vector<std::vector<Curve>> read_scalars(std::span<const Folder* const> runs,
                                             const Patterns& tags, const Listener& listener) {
  return in_parallel(runs.size(),
                     [&](size_t run) { return read_curves(*runs[run], tags, listener); });
}

}  // namespace tfeventd::reading
