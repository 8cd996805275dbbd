#include "summary/histograms/moments.h"

#include <algorithm>
#include <array>

#include "summary/arrays/isa.h"

namespace tfeventd::summary {
namespace {

// Independent sums hide the latency of an addition. Every instruction set deals the values out
// alike, so all give the same bits.
constexpr size_t kLanes = 32;

// There must be a whole number of rounds.
template <class T>
Moments in_lanes(std::span<const T> values) {
  std::array<T, kLanes> min{};
  std::array<T, kLanes> max{};
  std::array<double, kLanes> sum{};
  std::array<double, kLanes> sum_squares{};
  constexpr size_t kAhead = 4096 / sizeof(T);
  min.fill(values[0]);
  max.fill(values[0]);
  for (size_t i = 0; i < values.size(); i += kLanes) {
    for (size_t line = 0; line < kLanes; line += 64 / sizeof(T)) {
      __builtin_prefetch(&values[i + line] + kAhead);
    }
#pragma GCC unroll 4  // Unrolled in full, it is not vectorized.
    for (size_t lane = 0; lane < kLanes; ++lane) {
      const T value = values[i + lane];
      min[lane] = min[lane] < value ? min[lane] : value;
      max[lane] = max[lane] > value ? max[lane] : value;
      sum[lane] += value;
      sum_squares[lane] += double{value} * value;
    }
  }
  for (size_t half = kLanes / 2; half > 0; half /= 2) {
    for (size_t lane = 0; lane < half; ++lane) {
      min[lane] = min[lane] < min[lane + half] ? min[lane] : min[lane + half];
      max[lane] = max[lane] > max[lane + half] ? max[lane] : max[lane + half];
      sum[lane] += sum[lane + half];
      sum_squares[lane] += sum_squares[lane + half];
    }
  }
  return {min[0], max[0], sum[0], sum_squares[0]};
}

}  // namespace

template <class T>
Moments moments_of(std::span<const T> values) {
  const auto whole = values.first(values.size() / kLanes * kLanes);
  Moments total = whole.empty() ? Moments{} : vectorized([=] { return in_lanes(whole); });
  for (const double value : values.subspan(whole.size())) {
    total.add({value, value, value, value * value});
  }
  return total;
}

template Moments moments_of(std::span<const float>);
template Moments moments_of(std::span<const double>);

}  // namespace tfeventd::summary
