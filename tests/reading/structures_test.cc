#include <gtest/gtest.h>

#include <map>
#include <random>

#include "reading/copying/sorter.h"
#include "reading/cuts.h"
#include "reading/outline.h"

namespace tfeventd::reading {
namespace {

TEST(Cuts, AgreeWithALookAtEachJob) {
  std::mt19937 random(1);
  const auto any_time = [&] {
    const auto start = static_cast<double>(random() % 20);
    return random() % 10 == 0 ? Span()
                              : Span{start, start + static_cast<double>(1 + random() % 20)};
  };
  for (int round = 0; round < 2000; ++round) {
    std::vector<Cuts::Cut> cuts(random() % 12);
    for (Cuts::Cut& cut : cuts) {
      cut = {static_cast<uint32_t>(random() % 10), any_time(), static_cast<int64_t>(random() % 9)};
    }
    const auto position = static_cast<uint32_t>(random() % 10);
    const Span own = any_time();
    int64_t lowest = kNoCut;
    for (const auto& [before, other, step] : cuts) {
      const double overlap = std::min(own.end, other.end) - std::max(own.start, other.start);
      const bool ran_beside = own.is_known() && other.is_known() &&
                              2 * overlap > std::min(own.end - own.start, other.end - other.start);
      if (before > position && !ran_beside) lowest = std::min(lowest, step);
    }
    ASSERT_EQ(Cuts(cuts).lowest_for(position, own), lowest) << round;
  }
}

TEST(Outline, EachBucketSumsUpItsStepsInAnyOrder) {
  std::mt19937_64 random(1);
  for (int round = 0; round < 300; ++round) {
    std::map<int64_t, double> curve;
    for (size_t count = random() % 200; count > 0; --count) {
      const auto step = static_cast<int64_t>(random()) >> (round % 64);
      curve[step] = random() % 20 == 0 ? NAN : static_cast<double>(random() % 1000);
    }
    std::vector<std::pair<int64_t, double>> points(curve.begin(), curve.end());
    if (round % 3 == 0) std::ranges::shuffle(points, random);
    Outline outline;
    const size_t most = 2 + random() % 30;
    for (const auto& [step, number] : points) outline.add(step, number, most);

    ASSERT_LE(outline.buckets().size(), most);
    auto point = curve.begin();
    for (const Outline::Bucket& bucket : outline.buckets()) {
      ASSERT_EQ(bucket.first_step, point->first) << round;
      Outline::Bucket sums;
      for (; point != curve.end() && point->first <= bucket.last_step; ++point) {
        sums.has_nan = sums.has_nan || std::isnan(point->second);
        sums.min = std::fmin(sums.min, point->second);
        sums.max = std::fmax(sums.max, point->second);
      }
      ASSERT_EQ(std::tie(bucket.min, bucket.max, bucket.has_nan),
                std::tie(sums.min, sums.max, sums.has_nan))
          << round;
    }
    ASSERT_EQ(point, curve.end()) << round;
  }
}

TEST(Sorter, SortsInMemoryAndInSeveralRoundsOnDisk) {
  std::mt19937 random(1);
  for (const size_t count : {0, 1, 64, 65, 257, 40'000}) {
    std::vector<uint64_t> items(count);
    Sorter<uint64_t, 64, 4> sorter;
    for (uint64_t& item : items) sorter.add(item = random() % 1000);
    std::ranges::sort(items);
    for (int pass = 0; pass < 2; ++pass) {
      std::vector<uint64_t> sorted;
      sorter.for_each([&](uint64_t item) { sorted.push_back(item); });
      ASSERT_EQ(sorted, items) << count;
    }
  }
}

}  // namespace
}  // namespace tfeventd::reading
