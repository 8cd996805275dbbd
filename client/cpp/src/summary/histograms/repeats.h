#pragma once

#include <cstdint>
#include <vector>

#include "summary/arrays/array.h"

namespace tfeventd::summary {

struct Repeat {
  float value = 0;
  uint32_t count = 0;
};

// Whether the elements have 16 bits, and are so many that their values must repeat.
bool has_repeats(const Array& array);

// The values of such an array, with how often each occurs. One may be listed more than once.
std::vector<Repeat> repeats_in(const Array& array);

}  // namespace tfeventd::summary
