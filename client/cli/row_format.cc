#include "cli/row_format.h"

#include <fmt/compile.h>

#include <nlohmann/json.hpp>

#include <array>
#include <charconv>
#include <cmath>

#include "cli/spreadsheet.h"
#include "cli/terminal.h"
#include "text/quote.h"
#include "text/utf8.h"

namespace tfeventd::cli {
namespace {

// A wall time from 2004 to 2038 is a whole number of 2^-22 s, so integers find its shortest digits:
// six decimals or fewer if those are within half a unit, and else seven. Null for another number,
// and for a tie.
char* put_wall_time(char* out, double number) {
  constexpr int64_t kUnits = 1 << 22;
  if (number < 0x1p30 || number >= 0x1p31) return nullptr;
  const auto units = static_cast<int64_t>(number * kUnits);
  const int64_t part = units % kUnits;
  const auto nearest = [&](int64_t scale) { return (part * scale + kUnits / 2) / kUnits; };
  int64_t scale = 1'000'000;
  if (2 * std::abs(nearest(scale) * kUnits - part * scale) > scale) scale *= 10;
  if (part * scale % kUnits == kUnits / 2) return nullptr;
  char* const point = RowFormat::put_integer(out, units / kUnits);
  // The leading 1 keeps the zeros after it, and gives way to the point.
  char* end = RowFormat::put_integer(point, scale + nearest(scale));
  *point = '.';
  while (end[-1] == '0') --end;
  return end;
}

}  // namespace

RowFormat::Style RowFormat::style_named(std::string_view name) {
  if (name == "table") return Style::kTable;
  return name == "jsonl" ? Style::kJson : Style::kCsv;
}

RowFormat::RowFormat(Style style, bool terminal, const std::vector<std::string>& columns)
    : json_(style == Style::kJson), table_(style == Style::kTable), terminal_(terminal) {
  for (const std::string& column : columns) {
    if (json_) {
      starts_.push_back((starts_.empty() ? "{" : ",") + text(column) + ':');
    } else {
      header_ += starts_.emplace_back(starts_.empty() ? "" : table_ ? "\t" : ",") + name(column);
    }
  }
  if (!json_) header_ += '\n';
}

std::string RowFormat::text(std::string_view text) const {
  if (table_) return text::printable(text);
  const std::string shown =
      terminal_ || !text::is_utf8(text) ? text::printable(text) : std::string(text);
  return json_ ? nlohmann::json(shown).dump() : csv_cell(shown);
}

std::string RowFormat::name(std::string_view name) const {
  return table_ ? name_cell(name) : text(name);
}

char* RowFormat::put_time(char* out, double wall_time) const {
  return table_ ? put(out, local_time(wall_time)) : put_real(out, wall_time);
}

char* RowFormat::put_integer(char* out, int64_t number) {
  return std::to_chars(out, out + kNumberBytes, number).ptr;
}

char* RowFormat::put_real(char* out, double number) const {
  if (table_) return put(out, rounded(number));
  const double size = std::abs(number);
  if (size < 1e15 && size > 0) {
    // 1700000000, not 1.7e+09.
    if (const auto whole = static_cast<int64_t>(number); number == static_cast<double>(whole)) {
      return put_integer(out, whole);
    }
    if (char* const end = put_wall_time(out, number)) return end;
    // Here the two libraries spell alike, and this one is twice as fast.
    if (size >= 1e-3) return fmt::format_to(out, FMT_COMPILE("{}"), number);
  }
  if (std::isnan(number)) return put(out, json_ ? R"("NaN")" : "nan");
  if (std::isinf(number) && number > 0) return put(out, json_ ? R"("Infinity")" : "inf");
  if (std::isinf(number)) return put(out, json_ ? R"("-Infinity")" : "-inf");
  // JSON parsers read "-0" as the integer 0.
  if (number == 0 && std::signbit(number)) return put(out, "-0.0");
  return std::to_chars(out, out + kNumberBytes, number).ptr;
}

void RowFormat::append_real(std::string& out, double number) const {
  std::array<char, kNumberBytes> digits;
  out.append(digits.data(), static_cast<size_t>(put_real(digits.data(), number) - digits.data()));
}

}  // namespace tfeventd::cli
