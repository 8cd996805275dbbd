// Users' text as a CSV cell that a spreadsheet will not run as a formula, and back.
#pragma once

#include <string>
#include <string_view>

namespace tfeventd::cli {

// Quoted where needed. Text that starts like a formula, after any spaces and apostrophes, gets one
// more apostrophe in front; counting those that it has already makes this reversible.
std::string csv_cell(std::string_view text);

// The text that csv_cell() was given, from the cell's contents without their quotes.
std::string_view without_formula_guard(std::string_view cell);

}  // namespace tfeventd::cli
