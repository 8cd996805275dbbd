// Counts finite values into buckets. Bucket i holds edges[i] <= x < edges[i + 1], and the end
// buckets also take what lies beyond them.
#pragma once

#include <cstdint>
#include <span>
#include <tuple>
#include <vector>

#include "summary/arrays/counters.h"

namespace tfeventd::summary {

// TensorFlow's: 0 and ±1e-12·1.1^k below 1e20.
const std::vector<double>& default_edges();

// NumPy's edges for `bins` equal buckets from `min` to `max`.
std::vector<double> equal_edges(double min, double max, int bins);

// Both classes take floats or doubles: up to Array::kBlockElements, or one that occurs many times.

// For the default edges. A table on a value's top bits gives its bucket with no search.
class DefaultBuckets {
 public:
  static constexpr size_t kCount = 1548;

  template <class T>
  void add(std::span<const T> values);
  template <class T>
  void add(T value, uint64_t count);
  std::vector<double> counts() const;

 private:
  Counters slots_{kCount + 1};
};

// For any rising edges. It is fast for equal buckets.
class GivenBuckets {
 public:
  GivenBuckets(std::span<const double> edges, bool ignore_outside);

  template <class T>
  void add(std::span<const T> values);
  void add(double value, uint64_t count) { slots_.add(slot(value), count); }
  std::vector<double> counts() const;

 private:
  // Measures values in buckets from the first edge, as if those were equal.
  template <class T>
  struct Ruler {
    explicit Ruler(std::span<const double> edges);

    T place(T value) const { return (value - first) * per_unit; }
    bool find_slots(std::span<const T> values, uint32_t* slots) const;

    int32_t buckets;
    T first;
    T per_unit;
    T error = 0;        // The most by which an edge's place is not its number.
    T in_first_bucket;  // The first edge, if that is a T; else NaN.
  };

  size_t slot(double value) const;

  std::span<const double> edges_;
  bool ignore_outside_;
  std::tuple<Ruler<float>, Ruler<double>> rulers_{edges_, edges_};
  Counters slots_{edges_.size()};  // The last is for what is ignored.
};

}  // namespace tfeventd::summary
