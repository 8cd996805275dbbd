#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "summary/arrays/array.h"
#include "summary/arrays/counters.h"
#include "summary/arrays/isa.h"
#include "summary/builder.h"
#include "summary/refusal.h"

namespace tfeventd {

using namespace summary;

namespace {

constexpr int kMaxThresholds = 1 << 20;
constexpr schema::Field kNumThresholds = 2;  // Of PrCurvePluginData.

void add_curve(SummaryBuilder& builder, std::string_view tag, const PrCurve& curve) {
  const size_t thresholds = curve.true_positives.size();
  check_value_size(tag, static_cast<int64_t>(thresholds), 6 * sizeof(float));
  std::string rows;
  for (const auto* row : {&curve.true_positives, &curve.false_positives, &curve.true_negatives,
                          &curve.false_negatives, &curve.precision, &curve.recall}) {
    if (row->empty() || row->size() != thresholds) {
      refuse(tag, "expected six rows of one length, not empty, got " + std::to_string(thresholds) +
                      " and " + std::to_string(row->size()) + " entries");
    }
    rows += bytes_of(*row);
  }
  std::string content;
  protozero::pbf_writer(content).add_uint64(kNumThresholds, thresholds);
  const Shape shape{6, static_cast<int64_t>(thresholds)};
  builder.add_tensor(tag, DType::kFloat32, &shape, rows, {schema::plugin::kPrCurves, content});
}

// The weight of the predictions whose highest threshold is the same.
struct Bin {
  double positive = 0;
  double negative = 0;
};

PrCurve accumulate(std::vector<Bin> bins) {
  for (size_t i = bins.size() - 1; i-- > 0;) {
    bins[i].positive += bins[i + 1].positive;
    bins[i].negative += bins[i + 1].negative;
  }
  constexpr double kLeastCount = 1e-7;  // TensorBoard's guard against 0 / 0.
  PrCurve curve;
  for (const auto [hits, alarms] : bins) {
    const double misses = bins[0].positive - hits;
    curve.true_positives.push_back(static_cast<float>(hits));
    curve.false_positives.push_back(static_cast<float>(alarms));
    curve.true_negatives.push_back(static_cast<float>(bins[0].negative - alarms));
    curve.false_negatives.push_back(static_cast<float>(misses));
    curve.precision.push_back(static_cast<float>(hits / std::max(kLeastCount, hits + alarms)));
    curve.recall.push_back(static_cast<float>(hits / std::max(kLeastCount, hits + misses)));
  }
  return curve;
}

// [N, C] and [C, N] have one size, but would pair the wrong elements. A flat array fits any shape.
bool pairs_up(const Array& left, const Array& right) {
  Shape ours = left.shape();
  Shape theirs = right.shape();
  std::erase(ours, 1);
  std::erase(theirs, 1);
  return left.size() == right.size() && (ours.size() < 2 || theirs.size() < 2 || ours == theirs);
}

// An array that goes with the predictions, read a block at a time. One element stands for all.
class Beside {
 public:
  explicit Beside(const Array& array)
      : dtype_(array.dtype()),
        // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): elements, and no text.
        block_{array.as_bytes(gathered_).data(),
               array.size() == 1 ? 0 : static_cast<int64_t>(size_of(dtype_))} {}

  void advance(size_t count) {
    block_.first += block_.stride * static_cast<int64_t>(std::exchange(block_.count, count));
  }

  const double* doubles() { return load(dtype_, block_, doubles_.data()).data(); }

  // Calls `take` with the block, as floats if 0 and 1 then stand only for themselves.
  bool with_labels(const auto& take) {
    if (dtype_ == DType::kFloat64) return take(doubles());
    std::array<float, Array::kBlockElements> floats;
    return take(load(dtype_, block_, floats.data()).data());
  }

 private:
  std::string gathered_;
  DType dtype_;
  Run block_;
  std::array<double, Array::kBlockElements> doubles_;
};

// Each prediction's slot is twice its bin, plus its label. False unless all are from 0 to 1, and
// all labels 0 or 1.
template <class T, class Label>
bool find_slots(std::span<const T> scores, const Label* labels, T last,
                uint32_t* __restrict slots) {
  int32_t unusual = 0;
  for (size_t i = 0; i < scores.size(); ++i) {
    const T score = std::min(T{1}, std::max(T{0}, scores[i]));
    const Label label = labels[i] == 0 ? 0 : 1;
    unusual |= score != scores[i] ? 1 : 0;
    unusual |= label != labels[i] ? 1 : 0;
    slots[i] =
        static_cast<uint32_t>(2 * static_cast<int32_t>(score * last) + static_cast<int32_t>(label));
  }
  return unusual == 0;
}

// It bins in the predictions' own precision, so that one at a threshold falls where it does in
// PyTorch.
class Tally {
 public:
  explicit Tally(size_t thresholds) : bins_(thresholds), unweighted_(2 * thresholds) {}

  template <class T>
  void add(std::span<const T> scores, const double* truths, const double* weights) {
    for (size_t i = 0; i < scores.size(); ++i) {
      const T place = scores[i] * last<T>();
      const double truth = truths[i];
      const double weight = weights == nullptr ? 1 : weights[i];
      if (place >= 0 && place < last<T>() + 1 && std::isfinite(truth * weight)) {
        Bin& bin = bins_[static_cast<size_t>(place)];
        bin = {bin.positive + truth * weight, bin.negative + (1 - truth) * weight};
      } else {
        ++left_out;
      }
      if (truth < 0 || truth > 1) ++odd_labels;
    }
  }

  // The usual case only counts, which is several times as fast. False if it is not that case.
  template <class T, class Label>
  bool add_usual(std::span<const T> scores, const Label* labels) {
    std::array<uint32_t, Array::kBlockElements> slots;
    const bool is_usual = vectorized([=, last = last<T>(), out = slots.data()] {
      return find_slots(scores, labels, last, out);
    });
    if (is_usual) unweighted_.add_each(scores, [&slots](size_t i) { return slots[i]; });
    return is_usual;
  }

  std::vector<Bin> bins() const {
    std::vector<Bin> all = bins_;
    const std::vector<double> counts = unweighted_.totals();
    for (size_t i = 0; i < all.size(); ++i) {
      all[i].negative += counts[2 * i];
      all[i].positive += counts[2 * i + 1];
    }
    return all;
  }

  int64_t left_out = 0;
  int64_t odd_labels = 0;

 private:
  template <class T>
  T last() const {
    return static_cast<T>(bins_.size() - 1);
  }

  std::vector<Bin> bins_;
  Counters unweighted_;
};

}  // namespace

Summary Summary::pr_curve(std::string_view tag, const TensorView& labels,
                          const TensorView& predictions, const PrCurveOptions& options) {
  SummaryBuilder builder(tag);
  if (options.thresholds < 1 || options.thresholds > kMaxThresholds) {
    refuse(tag, "expected 1 to " + std::to_string(kMaxThresholds) + " thresholds, got " +
                    std::to_string(options.thresholds));
  }
  const Array scores = Array::of_numbers(tag, "predictions", predictions);
  const auto one_each = [&](std::string_view role, const TensorView& view, bool or_one_for_all) {
    const Array array = Array::of_numbers(tag, role, view);
    if (!pairs_up(array, scores) && !(or_one_for_all && array.size() == 1)) {
      array.refuse_shape(shape_in_words(scores.shape()) + ", like the predictions");
    }
    return array;
  };
  Beside truths(one_each("labels", labels, false));
  std::optional<Beside> weights;
  if (options.weights) weights.emplace(one_each("weights", *options.weights, true));

  Tally tally(static_cast<size_t>(options.thresholds));
  const auto count = [&](auto block) {
    truths.advance(block.size());
    if (weights) {
      weights->advance(block.size());
    } else if (truths.with_labels([&](auto given) { return tally.add_usual(block, given); })) {
      return;
    }
    tally.add(block, truths.doubles(), weights ? weights->doubles() : nullptr);
  };
  if (fits_float(scores.dtype())) {
    scores.for_each_block<float>(count);
  } else {
    scores.for_each_block<double>(count);
  }

  if (tally.left_out > 0) {
    builder.warn(tag, "pr_curve",
                 std::to_string(tally.left_out) + " of " + std::to_string(scores.size()) +
                     " predictions were left out: expected 0 to 1, with a finite label and weight");
  }
  if (tally.odd_labels > 0) {
    builder.warn(tag, "pr_curve labels",
                 std::to_string(tally.odd_labels) + " of " + std::to_string(scores.size()) +
                     " labels are outside 0 to 1, so the curve is wrong: give 1 for the class that "
                     "is predicted and 0 for the rest");
  }
  add_curve(builder, tag, accumulate(tally.bins()));
  return builder.finish();
}

Summary Summary::pr_curve_counts(std::string_view tag, const PrCurve& curve) {
  SummaryBuilder builder(tag);
  add_curve(builder, tag, curve);
  return builder.finish();
}

}  // namespace tfeventd
