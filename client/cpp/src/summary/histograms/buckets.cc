#include "summary/histograms/buckets.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <type_traits>

#include "summary/arrays/isa.h"

namespace tfeventd::summary {
namespace {

// A slot is a bucket numbered so that it rises with a float's bits: the positive buckets outwards,
// then -0 (which belongs with +0), then the negative buckets outwards.
constexpr uint32_t kHalf = DefaultBuckets::kCount / 2;
constexpr uint32_t kMinusZeroSlot = kHalf;

// A cell is the floats that share a sign, an exponent and four bits of mantissa. Its ends differ by
// less than the factor 1.1 between edges, so at most one slot starts inside it. Its entry is made
// so that adding it to the bits leaves the slot in the top bits, with a carry from that start on.
template <class T>
class SlotTable {
 public:
  static const SlotTable& get() {
    static const SlotTable table;
    return table;
  }

  uint32_t slot(T value) const {
    const auto bits = std::bit_cast<Bits>(value);
    return static_cast<uint32_t>((bits + entries_[bits >> kLowBits]) >> kLowBits);
  }

 private:
  using Bits = std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>;
  static constexpr int kLowBits = std::numeric_limits<T>::digits - 5;

  SlotTable() {
    const std::vector<Bits> starts = slot_starts();
    Bits slot = 0;
    for (Bits cell = 0; cell < entries_.size(); ++cell) {
      const Bits first = cell << kLowBits;
      while (slot + 1 < starts.size() && starts[slot + 1] <= first) ++slot;
      const bool splits = slot + 1 < starts.size() && starts[slot + 1] >> kLowBits == cell;
      const Bits carry = splits ? (Bits{1} << kLowBits) - (starts[slot + 1] - first) : 0;
      entries_[cell] = (slot << kLowBits) + carry - first;
    }
  }

  // The bits of the first float of each slot.
  static std::vector<Bits> slot_starts() {
    constexpr auto kSign = std::bit_cast<Bits>(-T{0});
    std::vector<Bits> starts(DefaultBuckets::kCount + 1);
    starts[kMinusZeroSlot] = kSign;
    starts[kMinusZeroSlot + 1] = kSign + 1;
    for (uint32_t i = 1; i < kHalf; ++i) {
      const double edge = default_edges()[kHalf + i];
      const auto nearest = static_cast<T>(edge);
      const auto bits = std::bit_cast<Bits>(nearest);
      starts[i] = nearest >= edge ? bits : bits + 1;
      starts[kMinusZeroSlot + 1 + i] = kSign + (nearest > edge ? bits : bits + 1);
    }
    return starts;
  }

  std::array<Bits, size_t{1} << (8 * sizeof(T) - kLowBits)> entries_{};
};

}  // namespace

const std::vector<double>& default_edges() {
  // Never destroyed, since a job may log while it exits.
  static const auto& edges = *new std::vector<double>([] {
    std::vector<double> all(DefaultBuckets::kCount + 1);
    double edge = 1e-12;  // Multiplied again and again, to get the same bits as other writers.
    for (size_t i = 1; i <= kHalf; ++i, edge *= 1.1) {
      all[kHalf + i] = edge;
      all[kHalf - i] = -edge;
    }
    return all;
  }());
  return edges;
}

std::vector<double> equal_edges(double min, double max, int bins) {
  if (min == max) {
    min -= 0.5;
    max += 0.5;
  }
  // Halves, where the whole range would overflow.
  const double scale = std::isfinite(max - min) ? 1 : 0.5;
  const double step = (max * scale - min * scale) / bins;
  std::vector<double> edges(static_cast<size_t>(bins) + 1, max);
  for (int i = 0; i < bins; ++i) {
    edges[static_cast<size_t>(i)] = std::min((i * step + min * scale) / scale, max);
  }
  return edges;
}

template <class T>
void DefaultBuckets::add(std::span<const T> values) {
  slots_.add_each(
      values, [values, &table = SlotTable<T>::get()](size_t i) { return table.slot(values[i]); });
}

template <class T>
void DefaultBuckets::add(T value, uint64_t count) {
  slots_.add(SlotTable<T>::get().slot(value), count);
}

template void DefaultBuckets::add(std::span<const float>);
template void DefaultBuckets::add(std::span<const double>);
template void DefaultBuckets::add(float, uint64_t);
template void DefaultBuckets::add(double, uint64_t);

std::vector<double> DefaultBuckets::counts() const {
  const std::vector<double> slots = slots_.totals();
  std::vector<double> counts(kCount);
  std::copy_n(slots.rbegin(), kHalf, counts.begin());
  std::copy_n(slots.begin(), kHalf, counts.begin() + kHalf);
  counts[kHalf] += slots[kMinusZeroSlot];
  return counts;
}

template <class T>
GivenBuckets::Ruler<T>::Ruler(std::span<const double> edges)
    : buckets(static_cast<int32_t>(edges.size() - 1)),
      first(static_cast<T>(edges.front())),
      per_unit(static_cast<T>(buckets / (edges.back() - edges.front()))),
      in_first_bucket(first == edges[0] && first < edges[1] ? first : NAN) {
  for (size_t i = 0; i < edges.size(); ++i) {
    const T off = std::abs(place(static_cast<T>(edges[i])) - static_cast<T>(i));
    error = std::max(error, off < 1 ? off : 1);
  }
}

// The place rises with the value. So if it is further than the error from a whole number, it tells
// the bucket. The other values get the slot `buckets`; returns whether there are any.
template <class T>
bool GivenBuckets::Ruler<T>::find_slots(std::span<const T> values,
                                        uint32_t* __restrict slots) const {
  const auto end = static_cast<T>(buckets);
  int32_t unsure = 0;
  for (size_t i = 0; i < values.size(); ++i) {
    T at = place(values[i]);
    at = at > 0 ? at : 0;
    at = at < end ? at : end;
    const auto whole = static_cast<int32_t>(at);
    const T part = at - static_cast<T>(whole);
    int32_t slot = part > error ? whole : buckets;
    slot = 1 - part > error ? slot : buckets;
    slot = values[i] == in_first_bucket ? 0 : slot;  // As are half of a ReLU's outputs.
    unsure |= slot == buckets ? 1 : 0;
    slots[i] = static_cast<uint32_t>(slot);
  }
  return unsure != 0;
}

GivenBuckets::GivenBuckets(std::span<const double> edges, bool ignore_outside)
    : edges_(edges), ignore_outside_(ignore_outside) {}

template <class T>
void GivenBuckets::add(std::span<const T> values) {
  std::array<uint32_t, Array::kBlockElements> slots;
  const auto& ruler = std::get<Ruler<T>>(rulers_);
  if (vectorized([=, out = slots.data()] { return ruler.find_slots(values, out); })) {
    for (size_t i = 0; i < values.size(); ++i) {
      if (slots[i] == edges_.size() - 1) slots[i] = static_cast<uint32_t>(slot(values[i]));
    }
  }
  slots_.add_each(values, [&slots](size_t i) { return slots[i]; });
}

template void GivenBuckets::add(std::span<const float>);
template void GivenBuckets::add(std::span<const double>);

size_t GivenBuckets::slot(double value) const {
  const size_t buckets = edges_.size() - 1;
  if (ignore_outside_ && (value < edges_.front() || value > edges_.back())) return buckets;

  // With equal buckets this guess is nearly always right.
  const double guess = std::get<Ruler<double>>(rulers_).place(value);
  if (guess >= 0 && guess < static_cast<double>(buckets)) {
    const auto bucket = static_cast<size_t>(guess);
    if (edges_[bucket] <= value && value < edges_[bucket + 1]) return bucket;
  }
  const auto inner = edges_.subspan(1, buckets - 1);
  return static_cast<size_t>(std::ranges::upper_bound(inner, value) - inner.begin());
}

std::vector<double> GivenBuckets::counts() const {
  std::vector<double> counts = slots_.totals();
  counts.pop_back();
  return counts;
}

}  // namespace tfeventd::summary
