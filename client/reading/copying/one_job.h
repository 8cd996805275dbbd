#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "reading/ending.h"
#include "reading/event_reader.h"
#include "reading/run_point.h"

namespace tfeventd::reading {

// Writes chosen parts of a run as the records of a single job, in which no point hides another or
// is taken for a placeholder.
class OneJob {
 public:
  using Write = std::function<void(std::string_view record)>;

  // A value to be written.
  struct Kept {
    const Series* series;
    const summary::StoredValue* value;
    RunPoint::Role role;
    bool is_superseded;
  };

  OneJob(std::string way_to_parent, Ending ending, const Write& write)
      : way_to_parent_(std::move(way_to_parent)), ending_(std::move(ending)), write_(write) {}

  // Must be shown all the run's events first.
  void study(const EventReader& events);

  // Then these take them in the copy's order. The values are some of those of `event`.
  void add_mark(const summary::StoredEvent& event, std::string_view record);
  void add_values(const summary::StoredEvent& event, std::string_view record,
                  std::span<const Kept> values);

  // The mark that ended the run comes last. The other ends are set aside, before all values.
  void begin();
  void finish();

 private:
  struct Tag {
    bool is_known = false;
    bool was_written = false;
    std::string metadata;  // Of its first value, which decides its kind, and may not be kept.
  };

  std::string additions_to(const Kept& kept);
  void keep_apart(const summary::StoredEvent& event, const Kept& first, const Kept& last);

  const std::string way_to_parent_;
  const Ending ending_;
  const Write& write_;
  std::optional<std::string> version_;
  std::vector<std::string> other_ends_;
  std::optional<std::string> end_;
  std::vector<Tag> tags_;  // By series.
  bool has_met_values_ = false;
  // Of a scalar or hyperparameters that were just written: whether that is a result, and its step.
  std::optional<std::pair<bool, int64_t>> previous_;
};

// An event that has only this value.
std::string event_of(double wall_time, int64_t step, std::string_view value);

}  // namespace tfeventd::reading
