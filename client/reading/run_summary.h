#pragma once

#include <array>
#include <cmath>
#include <span>

#include "reading/run_reader.h"

namespace tfeventd::reading {

// What a tag's points come to.
struct TagSummary {
  static constexpr size_t kRecent = 32;

  // Its latest numbers, the oldest first.
  std::vector<float> recent_numbers() const;

  std::string tag;
  Kind kind = Kind::kOther;
  uint64_t points = 0;
  // Of its latest point.
  int64_t step = 0;
  double wall_time = 0;
  // The rest is for scalars. A NaN is neither the least nor the greatest, unless there is nothing
  // else.
  double last = 0;
  double min = NAN;
  double max = NAN;
  std::array<float, kRecent> recent{};  // Point n is at n % kRecent.
};

// What a run's chosen values come to, in memory that does not grow with their number.
struct RunSummary {
  // Adds what `reader` has not given yet.
  void add_rest(RunReader& reader);

  // The tags that have points and that a user named, unlike a graph's.
  std::vector<const TagSummary*> named_tags() const;

  // The highest of its tags' latest steps: a last text without a step does not take a run back to
  // 0.
  std::optional<int64_t> last_step() const;

  std::string name;
  uint64_t bytes = 0;
  std::optional<double> last_time;
  bool has_died = false;
  // These two are about all its tags, chosen or not.
  bool has_only_single_points = false;
  std::optional<std::string> only_tag;
  bool has_session = false;      // Whether TensorBoard gives it a row of hyperparameters.
  bool has_session_end = false;  // PyTorch logs one right after them.
  std::vector<HParam> hparams;   // As in TensorBoard, the first value of each.
  std::vector<TagSummary> tags;  // In order of first appearance.

 private:
  void add_hparams(RunReader& reader, const Reading& reading);

  std::vector<size_t> by_series_;  // One more than the index in `tags`, or 0.
};

// Without what a resumed job abandoned.
RunSummary summarize(RunReader& reader);
std::vector<RunSummary> summarize(std::span<const Folder* const> runs, const Patterns& tags,
                                  const Listener& listener);

}  // namespace tfeventd::reading
