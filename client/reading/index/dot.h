// What the index keeps of a point, and how a list of those is packed.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "reading/run_point.h"

namespace tfeventd::reading::indexing {

// A point of a curve.
struct Dot {
  int64_t step = 0;
  double wall_time = 0;
  double number = 0;
  uint64_t count = 0;      // Of its job's points before it. It is not packed.
  bool is_regular = true;  // It stands for its neighbours, and is not just an extreme.
};

// A point that is no scalar.
struct Spot {
  int64_t step = 0;
  double wall_time = 0;
  Place place;
};

void pack(std::span<const Dot> dots, std::string& out);
void pack(std::span<const Spot> spots, std::string& out);

// `packed` must be just what one call of pack() has added.
std::vector<Dot> unpack_dots(std::string_view packed);
std::vector<Spot> unpack_spots(std::string_view packed);

// Whatever the bound, the numbers whose scatter is below it are spread evenly over all numbers, and
// fall in with no period. It is their multiple of the golden ratio, modulo 1.
constexpr uint64_t scatter(uint64_t number) {
  return number * 0x9e3779b97f4a7c15;
}

}  // namespace tfeventd::reading::indexing
