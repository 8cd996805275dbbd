// Results as people read them.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tfeventd::cli {

using Rows = std::vector<std::vector<std::string>>;

// A run's name or a tag, made printable. A very long one loses its middle, since every row is as
// wide as the widest.
std::string name_cell(std::string_view name);

// Printable cells in columns, as wide as a terminal shows them. The first row is the longest.
std::string aligned(const Rows& rows);

// Replaces what the terminal shows with as much of `text` as fits.
std::string as_screen(const std::string& text);

// How long ago a wall time was: "12 s", "5 min", "3 h", "20 d", or "-" without one.
std::string age_of(std::optional<double> wall_time);

// A bar for each number, from the least to the greatest; "!" for one that is not finite.
std::string sparkline(const std::vector<float>& numbers);

}  // namespace tfeventd::cli
