// The ways in which histograms and PR curves are counted.
#include <gtest/gtest.h>
#include <tfeventd/summary.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <random>

#include "isas.h"
#include "summary/histograms/repeats.h"

namespace tfeventd::summary {
namespace {

// Stretches that are dense, sparse and constant. Zeros, and a value among them, wrap a counter.
std::vector<uint16_t> patterns() {
  std::mt19937 random(1);
  std::vector<uint16_t> all;
  const auto append = [&](size_t count, const auto& next) {
    while (count-- > 0) all.push_back(static_cast<uint16_t>(next()));
  };
  append(9001, [&] { return random(); });
  append(70'000, [&] { return random() % 50 == 0 ? random() : 0x3c00; });
  append(150'000, [&] { return random() % 20 == 0 ? random() : random() % 2 * 0x8000; });
  append(70'000, [] { return 0xffff; });
  return all;
}

TEST(Repeats, CountEachElementOnceAtAnyStrideAndAlignment) {
  const std::vector<uint16_t> all = patterns();
  const char* const bytes = reinterpret_cast<const char*>(all.data());
  const int64_t size = std::ssize(all);
  for (const TensorView& view : {TensorView(bytes, DType::kFloat16, {size}),
                                 TensorView(bytes, DType::kBFloat16, {size / 3}, {6}),
                                 TensorView(bytes + 1, DType::kInt16, {size / 4}),
                                 TensorView(bytes, DType::kUint16, {700, 100}, {0, 2})}) {
    const Array array("t", "values", view);
    ASSERT_TRUE(has_repeats(array));
    std::map<uint32_t, uint64_t> expected;
    for (const float value : array.to_vector<float>()) ++expected[std::bit_cast<uint32_t>(value)];
    with_each_isa([&] {
      std::map<uint32_t, uint64_t> found;
      for (const auto [value, count] : repeats_in(array))
        found[std::bit_cast<uint32_t>(value)] += count;
      EXPECT_TRUE(found == expected) << name_of(view.dtype());
    });
  }
}

std::string curve_of(const TensorView& labels, const TensorView& scores,
                     const PrCurveOptions& options = {}) {
  return same_with_each_isa(
      [&] { return std::string(Summary::pr_curve("t", labels, scores, options).serialized()); });
}

template <class Score, class Label>
void expect_counting_agrees_with_weighing() {
  std::mt19937 random(1);
  std::vector<Score> scores(5003);
  std::vector<Label> labels(scores.size());
  std::ranges::generate(scores, [&] { return static_cast<Score>(random() % 253) / 252; });
  std::ranges::generate(labels, [&] { return static_cast<Label>(random() % 2); });
  const double one = 1;
  const PrCurveOptions weighed{.weights = TensorView::of(one)};
  EXPECT_EQ(curve_of(labels, scores), curve_of(labels, scores, weighed));
  scores[7] = NAN;
  labels[3000] = 2;
  EXPECT_EQ(curve_of(labels, scores), curve_of(labels, scores, weighed));
}

TEST(PrCurves, CountedEqualThoseThatAreWeighedWithOne) {
  expect_counting_agrees_with_weighing<float, int64_t>();
  expect_counting_agrees_with_weighing<float, double>();
  expect_counting_agrees_with_weighing<double, uint8_t>();
  expect_counting_agrees_with_weighing<double, double>();
}

}  // namespace
}  // namespace tfeventd::summary
