#pragma once

#include <cmath>
#include <span>

#include "reading/last_value.h"
#include "reading/outline.h"
#include "reading/run_reader.h"
#include "reading/text_settings.h"

namespace tfeventd::reading {

// What the points of a tag that show come to.
struct TagSummary {
  // Or an infinity.
  struct Nan {
    bool operator<(const Nan& other) const {
      return std::tie(wall_time, step) < std::tie(other.wall_time, other.step);
    }

    double wall_time = 0;
    int64_t step = 0;
    double number = 0;
  };

  void take_as_extreme(double number, int64_t at_step) {
    if (number < min || std::isnan(min)) {
      min = number;
      min_step = at_step;
    }
    if (number > max || std::isnan(max)) {
      max = number;
      max_step = at_step;
    }
  }

  std::string tag;
  Kind kind = Kind::kOther;
  uint64_t points = 0;
  // Of its last value.
  int64_t step = 0;
  double wall_time = 0;
  // The rest is for scalars. A NaN is neither the least nor the greatest, unless there is nothing
  // else.
  double last = 0;
  double min = NAN;
  double max = NAN;
  int64_t min_step = 0;
  int64_t max_step = 0;
  std::optional<Nan> first_nan;
  Outline outline;
};

// What a run's chosen values come to.
struct RunSummary {
  // The tags that a user named, unlike a graph's.
  std::vector<const TagSummary*> named_tags() const;

  // The highest step of its tags' last values: a last text without a step does not take a run back
  // to 0.
  std::optional<int64_t> last_step() const;

  // The tag that was the first to have a NaN or an infinity, or null.
  const TagSummary* first_nan() const;

  std::string name;
  uint64_t bytes = 0;
  std::optional<double> last_time;
  Ending ending;
  std::vector<Job> jobs;      // In order.
  std::string way_to_parent;  // If it says that it is a sub-run.
  // These two are about all its tags, chosen or not.
  bool has_only_single_points = false;
  std::optional<std::string> only_tag;
  bool has_session = false;      // Whether TensorBoard gives it a row of hyperparameters.
  bool has_session_end = false;  // PyTorch logs one right after them.
  std::vector<HParam> hparams;   // As in TensorBoard, the first value of each.
  std::vector<HParam> text_settings;
  std::vector<TagSummary> tags;  // Those that have points, in order of first appearance.
};

// The parts of a summary that are left empty unless they are wanted.
struct Detail {
  size_t buckets = 0;  // The most of each outline.
  bool jobs = false;
  bool text_settings = false;
};

// Keeps a run's summary up to date, in memory that does not grow with the number of its points. It
// reads the run again when points that it has counted turn out to be hidden. For one thread at a
// time.
class Summarizer {
 public:
  // `tags` and `listener` must outlive it.
  Summarizer(const Patterns& tags, const Listener& listener, const Detail& detail = {})
      : tags_(tags), listener_(listener), detail_(detail) {}

  // `run` is a new listing of the same run each time.
  RunSummary update(const Folder& run);

 private:
  struct Tally {
    TagSummary sums;  // But for its name and its last value.
    LastValue last;
  };

  bool read(const Folder& run);
  void count_again(const std::vector<RunReader::Revision>& revisions);
  void add(const Series& series, const RunPoint& point);
  void add_hparams(const Reading& reading);

  const Patterns& tags_;
  const Listener& listener_;
  const Detail detail_;
  std::unique_ptr<RunReader> reader_;
  std::vector<Tally> tallies_;  // By series.
  RunSummary settings_;         // Only what the hyperparameters' records say.
  TextSettings text_settings_;
};

// Calls join_endings() for each run that has sub-runs among them.
void join_sub_runs(std::span<RunSummary> runs);

// With join_sub_runs().
std::vector<RunSummary> summarize(std::span<const Folder* const> runs, const Patterns& tags,
                                  const Listener& listener, const Detail& detail = {});

}  // namespace tfeventd::reading
