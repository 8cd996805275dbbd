#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "summary/arrays/array.h"
#include "summary/arrays/isa.h"

namespace tfeventd::summary {

// Calls `increment(slot_at(i), turn)` for each index of `block`. The turns go round from 0 to 7.
template <class T, class SlotAt, class Increment>
void count_each(std::span<const T> block, SlotAt slot_at, Increment increment) {
  // All of a round's look-ups come before its increments. With the two interleaved, an AMD Zen
  // takes several times as long, by a factor that varies from one build to the next.
  constexpr size_t kRound = 8;
  const size_t whole = block.size() / kRound * kRound;
  for (size_t i = 0; i < whole; i += kRound) {
    // Counting leaves the memory idle, so the next block is fetched meanwhile.
    __builtin_prefetch(block.data() + i + Array::kBlockElements);
    std::array<size_t, kRound> slots{};
    for (size_t turn = 0; turn < kRound; ++turn) {
      size_t slot = slot_at(i + turn);
      asm("" : "+r"(slot));  // A detour through a vector would be slower.
      slots[turn] = slot;
    }
    for (size_t turn = 0; turn < kRound; ++turn) increment(slots[turn], turn);
  }
  for (size_t i = whole; i < block.size(); ++i) increment(slot_at(i), 0);
}

// A count for each of some slots.
class Counters {
 public:
  explicit Counters(size_t slots)
      : slots_(slots),
        lane_stride_(slots <= kFewSlots ? slots : 0),
        counts_(slots + (kLanes - 1) * lane_stride_) {}

  template <class T, class SlotAt>
  void add_each(std::span<const T> block, SlotAt slot_at) {
    std::array<uint64_t*, kLanes> lanes{};
    for (size_t i = 0; i < kLanes; ++i) lanes[i] = &counts_[i * lane_stride_];
    const auto increment = [lanes](size_t slot, size_t turn) { ++lanes[turn % kLanes][slot]; };
    vectorized([&] { count_each(block, slot_at, increment); });
  }

  void add(size_t slot, uint64_t count) { counts_[slot] += count; }

  std::vector<double> totals() const {
    std::vector<double> totals(slots_);
    vectorized([&] {
      for (size_t lane = 0; lane < counts_.size(); lane += slots_) {
        for (size_t i = 0; i < slots_; ++i) {
          totals[i] += static_cast<double>(static_cast<int64_t>(counts_[lane + i]));
        }
      }
    });
    return totals;
  }

 private:
  // Among few slots, neighbouring elements often share one. Separate counters keep one increment
  // from waiting for the last.
  static constexpr size_t kFewSlots = 4096;
  static constexpr size_t kLanes = 4;

  size_t slots_;
  size_t lane_stride_;
  std::vector<uint64_t> counts_;
};

}  // namespace tfeventd::summary
