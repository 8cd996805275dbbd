#pragma once

#include <tfeventd/reader.h>

#include <deque>
#include <span>
#include <string>
#include <vector>

#include "reading/listener.h"
#include "reading/patterns.h"

namespace tfeventd::reading {

struct Curve {
  std::string tag;
  std::deque<Point<double>> points;  // It grows without a copy, and shrinks as it is handed on.
};

// For each run, its chosen scalar tags in order of first appearance, without the points that a
// resumed job abandoned.
std::vector<std::vector<Curve>> read_scalars(std::span<const Folder* const> runs,
                                             const Patterns& tags, const Listener& listener);

}  // namespace tfeventd::reading
