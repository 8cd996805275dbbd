// Which points are served, if not all are.
#pragma once

#include "reading/index/dot.h"

namespace tfeventd::reading::indexing {

// At most `most` of them; all for 0. First come the last, the first NaN, the first, the greatest,
// the least and the first infinity. Up to a quarter are the spikes and dips that stand out most,
// and up to a tenth the starts of further stretches that are not finite. The rest are spread
// evenly, and mostly stay the same as the curve grows.
std::vector<Dot> sample(std::vector<Dot> dots, size_t most);

// Spread evenly, with the last; all for 0.
std::vector<Spot> sample(std::vector<Spot> spots, size_t most);

struct Claim {
  size_t wanted = 0;
  bool is_selected = false;
};

// How many points each curve of a card gets. Each gets a few, even beyond the budget. The selected
// share the rest evenly, and the others what those leave.
std::vector<size_t> share(std::span<const Claim> claims, size_t budget);

}  // namespace tfeventd::reading::indexing
