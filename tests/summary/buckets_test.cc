#include "summary/histograms/buckets.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>
#include <random>

#include "isas.h"
#include "summary/histograms/moments.h"

namespace tfeventd::summary {
namespace {

template <class T>
std::vector<double> by_search(const std::vector<double>& edges, const std::vector<T>& values) {
  std::vector<double> counts(edges.size() - 1);
  for (const double value : values) {
    const auto above = std::ranges::upper_bound(edges, value) - edges.begin();
    ++counts[static_cast<size_t>(std::clamp<ptrdiff_t>(above - 1, 0, std::ssize(counts) - 1))];
  }
  return counts;
}

template <class T>
void expect_table_agrees(const std::vector<T>& values) {
  with_each_isa([&] {
    DefaultBuckets buckets;
    buckets.add(std::span(values));
    EXPECT_EQ(buckets.counts(), by_search(default_edges(), values));
  });
}

template <class T>
std::vector<T> neighbours_of(const std::vector<double>& edges, int side) {
  std::vector<T> values;
  for (const double edge : edges) {
    const auto nearest = static_cast<T>(edge);
    const T away = static_cast<T>(side) * std::numeric_limits<T>::max();
    values.push_back(side == 0 ? nearest : std::nextafter(nearest, away));
  }
  return values;
}

TEST(DefaultBuckets, EdgesSpanTensorFlowsRange) {
  const std::vector<double>& edges = default_edges();
  ASSERT_EQ(edges.size(), 1549U);
  EXPECT_EQ(edges[774], 0);
  EXPECT_EQ(edges[775], 1e-12);
  EXPECT_LT(edges.back(), 1e20);
  EXPECT_GE(edges.back() * 1.1, 1e20);
}

TEST(DefaultBuckets, ValuesAtAndNextToEveryEdgeFallAsInASearch) {
  for (const int side : {-1, 0, 1}) {
    expect_table_agrees(neighbours_of<float>(default_edges(), side));
    expect_table_agrees(neighbours_of<double>(default_edges(), side));
  }
}

template <class T, class Bits>
void expect_cells_agree(int low_bits) {
  for (const Bits low : {Bits{0}, (Bits{1} << low_bits) - 1}) {
    std::vector<T> values;
    for (Bits cell = 0; cell <= ~Bits{0} >> low_bits; ++cell) {
      const auto value = std::bit_cast<T>(cell << low_bits | low);
      if (std::isfinite(value)) values.push_back(value);
    }
    expect_table_agrees(values);
  }
}

TEST(DefaultBuckets, BothEndsOfEveryCellOfTheTableFallAsInASearch) {
  expect_cells_agree<float, uint32_t>(19);
  expect_cells_agree<double, uint64_t>(48);
}

TEST(DefaultBuckets, DoublesBeyondTheRangeOfAFloatFallAsInASearch) {
  expect_table_agrees<double>({1e300, 1e300, -1e300, 1e-300, -1e-300, -1e-300, -0.0, 5e-324});
}

template <class T>
void expect_given_agree(const std::vector<double>& edges) {
  std::vector<T> values;
  for (const int side : {-1, 0, 1}) {
    std::ranges::copy(neighbours_of<T>(edges, side), std::back_inserter(values));
  }
  for (size_t i = 1; i < edges.size(); ++i) {
    for (const double share : {1e-6, 1e-4, 0.5, 1 - 1e-4, 1 - 1e-6}) {
      values.push_back(static_cast<T>(std::lerp(edges[i - 1], edges[i], share)));
    }
  }
  std::erase_if(values, [](T value) { return !std::isfinite(value); });
  for (const bool ignore_outside : {false, true}) {
    std::vector<T> kept = values;
    std::erase_if(kept, [&](T x) { return ignore_outside && (x < edges[0] || x > edges.back()); });
    with_each_isa([&] {
      GivenBuckets buckets(edges, ignore_outside);
      buckets.add(std::span<const T>(values));
      EXPECT_EQ(buckets.counts(), by_search(edges, kept)) << edges[0] << " to " << edges.back();
    });
  }
}

TEST(GivenBuckets, ValuesAtAndNextToEveryEdgeFallAsInASearch) {
  std::vector<std::vector<double>> all{equal_edges(-0.3, 1.7, 97),
                                       equal_edges(-1.7e308, 1.7e308, 7),
                                       equal_edges(1e18, 1e18, 3),
                                       equal_edges(0, 64, 64),
                                       equal_edges(0, 1e-42, 9),
                                       {-5, -1, 0, 0, 0.001, 100},
                                       {0, 0, 1},
                                       {0, 1.2, 1.9, 3},
                                       {-HUGE_VAL, 0, HUGE_VAL}};
  std::mt19937 random(1);
  std::normal_distribution<double> normal;
  while (all.size() < 60) {
    const double min = normal(random);
    const double max = min + std::exp(5 * normal(random));
    all.push_back(equal_edges(min, max, static_cast<int>(1 + random() % 200)));
  }
  for (const std::vector<double>& edges : all) {
    ASSERT_TRUE(std::ranges::is_sorted(edges));
    expect_given_agree<float>(edges);
    expect_given_agree<double>(edges);
  }
}

template <class T>
void expect_paths_agree() {
  std::mt19937 random(1);
  std::normal_distribution<T> normal;
  for (size_t size = 1; size < 200; ++size) {
    std::vector<T> values(size);
    std::ranges::generate(values, [&] { return normal(random); });
    const auto [min, max, sum, sum_squares] = same_with_each_isa([&] {
      const Moments found = moments_of<T>(values);
      return std::array{found.min, found.max, found.sum, found.sum_squares};
    });
    EXPECT_EQ(min, std::ranges::min(values));
    EXPECT_EQ(max, std::ranges::max(values));
    const std::vector<double> wide(values.begin(), values.end());
    EXPECT_NEAR(sum, std::accumulate(wide.begin(), wide.end(), 0.0), 1e-11);
    EXPECT_NEAR(sum_squares, std::inner_product(wide.begin(), wide.end(), wide.begin(), 0.0),
                1e-11);

    values[random() % size] = size % 2 == 0 ? NAN : -INFINITY;
    with_each_isa([&] { EXPECT_FALSE(moments_of<T>(values).all_finite()); });
  }
}

TEST(Moments, VectorAndPortablePathsGiveTheSameBits) {
  expect_paths_agree<float>();
  expect_paths_agree<double>();
}

}  // namespace
}  // namespace tfeventd::summary
