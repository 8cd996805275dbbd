#include "cli/spreadsheet.h"

#include <algorithm>

namespace tfeventd::cli {
namespace {

bool starts_like_formula(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of("' "), text.size()));
  // Spreadsheets in East Asian locales also take the full-width signs.
  const auto signs = {"=", "+", "-", "@", "\t", "\r", "\n", "＝", "＋", "－", "＠"};
  return std::ranges::any_of(signs, [&](const char* sign) { return text.starts_with(sign); });
}

}  // namespace

std::string csv_cell(std::string_view text) {
  std::string cell = (starts_like_formula(text) ? "'" : "") + std::string(text);
  if (cell.find_first_of("\",;\t\r\n") == std::string::npos && !cell.starts_with(' ') &&
      !cell.ends_with(' ') && !cell.starts_with('#')) {
    return cell;
  }
  std::string quoted = "\"";
  for (const char c : cell) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + '"';
}

std::string_view without_formula_guard(std::string_view cell) {
  return cell.starts_with('\'') && starts_like_formula(cell) ? cell.substr(1) : cell;
}

}  // namespace tfeventd::cli
