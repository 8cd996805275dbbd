#pragma once

#include <map>
#include <optional>

#include "reading/event_reader.h"
#include "reading/run_point.h"

namespace tfeventd::reading {

// Finds the scalars that are logged with hyperparameters only to name their metrics. Lightning
// writes them before those, so each tag's latest point is held back until it is known for what it
// is. For one thread at a time.
class Placeholders {
 public:
  // What has to be remembered of a chain of files while others are read.
  class Context {
    friend class Placeholders;

    uint64_t count_ = 0;  // Of its values and other records.
    int64_t step_ = 0;    // Of the latest value.
    // Of the latest hyperparameters' records.
    uint64_t first_ = 0;
    uint64_t end_ = UINT64_MAX;
    bool has_session_end_ = false;
    // The metrics that may follow now, and whether one like a result came before the records.
    std::map<std::string, bool, std::less<>> expected_;
  };

  // Thrown if a point that an earlier reading has released turns out to be something else.
  struct TooLate {};

  // Goes on with a chain. `context` must last until leave().
  void enter(Context& context);

  // Gives all that is held to `release(series, point)`.
  void leave(const auto& release) {
    for (const Series* series : holding_) {
      Held& held = held_[series->index];
      release(*series, held.point);
      held.is_there = false;
    }
    holding_.clear();
  }

  // Returns where to put the point, after it has given the tag's previous one to `release`.
  RunPoint& take_point(const Reading& reading, uint32_t job, const auto& release) {
    const size_t index = reading.series->index;
    if (index >= held_.size()) held_.resize(index + 1);
    Held& held = held_[index];
    held.goes_on = held.point.job == job && held.point.role == RunPoint::Role::kPoint &&
                   held.number != kNever && reading.step > held.point.step;
    const bool follows = !context_->expected_.empty() && follows_hparams(reading, held);
    if (held.is_there) {
      release(*reading.series, held.point);
    } else {
      holding_.push_back(reading.series);
    }
    held.is_there = true;
    held.number = context_->count_++;
    held.point.role = follows ? RunPoint::Role::kStandIn : RunPoint::Role::kPoint;
    context_->step_ = reading.step;
    return held.point;
  }

  void take_hparams(const Reading& reading, const Tags& tags);

  // For any other value or record. What stands on its two sides does not adjoin.
  void take_other();

 private:
  static constexpr uint64_t kNever = UINT64_MAX;

  struct Held {
    RunPoint point;
    uint64_t number = kNever;  // Its count in the chain.
    bool goes_on =
        false;  // It takes its job's curve further, as no placeholder but a blank one does.
    bool is_there = false;
  };

  bool follows_hparams(const Reading& reading, Held& previous);
  void look_back(int64_t step, const Tags& tags);

  std::vector<Held> held_;  // By series.
  std::vector<const Series*> holding_;
  Context* context_ = nullptr;
  // Where this reading of the chain began, and the step before that.
  uint64_t entry_ = 0;
  int64_t step_at_entry_ = 0;
};

}  // namespace tfeventd::reading
