#include "summary/histograms/repeats.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include "summary/arrays/counters.h"
#include "summary/arrays/isa.h"

namespace tfeventd::summary {
namespace {

constexpr uint32_t kPatterns = 1 << 16;
constexpr uint16_t kMinusZero = 0x8000;

// How often each pattern of 16 bits occurs. Wider counters, or lanes of them, would not stay in the
// first-level cache.
class PatternCounts {
 public:
  explicit PatternCounts(DType dtype) : dtype_(dtype) {}

  void add(std::span<const uint16_t> block) {
    const uint16_t zeros_before = zeros();
    if (std::equal(block.begin() + 1, block.end(), block.begin())) {
      add(block[0], static_cast<uint16_t>(block.size()));
    } else if (is_sparse_) {
      add_sparse(block);
    } else {
      increment(block, block.data());
    }
    is_sparse_ = static_cast<uint16_t>(zeros() - zeros_before) > block.size() / 8;
  }

  std::vector<Repeat> repeats() && {
    constexpr uint32_t kGroup = 128;
    constexpr std::array<uint16_t, kGroup> kNone{};
    std::array<uint16_t, kGroup> patterns{};
    std::array<float, kGroup> values{};
    for (uint32_t first = 0; first < kPatterns; first += kGroup) {
      if (std::equal(kNone.begin(), kNone.end(), &counts_[first])) continue;
      std::iota(patterns.begin(), patterns.end(), static_cast<uint16_t>(first));
      decode(patterns, values.data());
      size_t listed = repeats_.size();
      repeats_.resize(listed + kGroup);
      for (uint32_t i = 0; i < kGroup; ++i) {
        repeats_[listed] = {values[i], counts_[first + i]};
        listed += counts_[first + i] > 0 ? 1 : 0;
      }
      repeats_.resize(listed);
    }
    return std::move(repeats_);
  }

 private:
  static constexpr uint32_t kSpares = 16;  // For each sign.

  uint16_t zeros() const { return static_cast<uint16_t>(counts_[0] + counts_[kMinusZero]); }

  void decode(std::span<const uint16_t> patterns, float* values) const {
    const auto* const first = reinterpret_cast<const char*>(patterns.data());
    load(dtype_, {first, sizeof(uint16_t), patterns.size()}, values);
  }

  // Lists what a counter has lost by wrapping around.
  [[gnu::noinline]] void carry(uint16_t pattern) {
    decode({&pattern, 1}, &repeats_.emplace_back(Repeat{.count = 1 << 16}).value);
  }

  void add(uint16_t pattern, uint16_t count) {
    if (__builtin_add_overflow(counts_[pattern], count, &counts_[pattern])) carry(pattern);
  }

  template <class T>
  void increment(std::span<const uint16_t> block, const T* slots) {
    count_each(
        block, [slots](size_t i) { return slots[i]; },
        [this, counts = counts_.data()](size_t slot, size_t) {
          if (++counts[slot] == 0) [[unlikely]]
            carry(static_cast<uint16_t>(slot));
        });
  }

  // Each increment of zero's counter would wait for the last. So zeros go to spare counters.
  void add_sparse(std::span<const uint16_t> block) {
    std::array<uint32_t, Array::kBlockElements> slots;
    vectorized([block, out = slots.data()] {
      const auto size = static_cast<uint32_t>(block.size());
      for (uint32_t i = 0; i < size; ++i) {
        const uint32_t pattern = block[i];
        const uint32_t spare = kPatterns + pattern / kMinusZero * kSpares + i % kSpares;
        out[i] = pattern % kMinusZero == 0 ? spare : pattern;
      }
    });
    increment(block, slots.data());
    for (uint32_t i = 0; i < 2 * kSpares; ++i) {
      add(i < kSpares ? 0 : kMinusZero, std::exchange(counts_[kPatterns + i], 0));
    }
  }

  DType dtype_;
  std::vector<uint16_t> counts_ = std::vector<uint16_t>(kPatterns + 2 * kSpares);
  bool is_sparse_ = false;  // The last block was.
  std::vector<Repeat> repeats_;
};

}  // namespace

bool has_repeats(const Array& array) {
  return size_of(array.dtype()) == sizeof(uint16_t) && array.size() >= kPatterns;
}

std::vector<Repeat> repeats_in(const Array& array) {
  PatternCounts counts(array.dtype());
  std::array<uint16_t, Array::kBlockElements> space;
  array.for_each_short_run([&](Run run) {
    if (!lies_as<uint16_t>(run)) {
      gather(run, sizeof(uint16_t), reinterpret_cast<char*>(space.data()));
      run.first = reinterpret_cast<const char*>(space.data());
    }
    counts.add({reinterpret_cast<const uint16_t*>(run.first), run.count});
  });
  return std::move(counts).repeats();
}

}  // namespace tfeventd::summary
