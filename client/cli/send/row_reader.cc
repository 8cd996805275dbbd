#include "cli/send/row_reader.h"

#include <charconv>
#include <cmath>

#include "cli/send/line_reader.h"
#include "text/quote.h"
#include "text/utf8.h"

namespace tfeventd::cli {
namespace {

// As seconds this is past the year 5000, and as milliseconds it is in 1973.
constexpr double kImplausibleSeconds = 1e11;

// For a time that cannot be in seconds.
std::string likely_unit(double time) {
  if (time < kImplausibleSeconds * 1e3) return "it looks like milliseconds, so divide it by 1e3";
  if (time < kImplausibleSeconds * 1e6) return "it looks like microseconds, so divide it by 1e6";
  if (time < kImplausibleSeconds * 1e9) return "it looks like nanoseconds, so divide it by 1e9";
  return "convert it";
}

void check_encoding(std::string_view name) {
  if (!text::is_utf8(name)) {
    throw BadLine(text::quote(name) + " is not UTF-8: save the file as UTF-8, or use iconv");
  }
}

}  // namespace

void RowReader::set_names(std::vector<std::string> names) {
  if (names.empty() || names != columns_.names)
    columns_ = columns_named(std::move(names), options_);
}

void RowReader::study(const std::vector<Cell>& row) {
  for (size_t i = 0; i < row.size(); ++i) {
    if (i != columns_.run && i != columns_.tag && i != columns_.wall_time && !row[i].typed) {
      numbers_.study(trimmed(row[i].text));
    }
  }
}

void RowReader::read(const std::vector<Cell>& row, uint64_t line) {
  if (!numbers_.has_evidence()) study(row);
  const Cell empty;
  const auto cell = [&](size_t column) -> const Cell& {
    return column < row.size() ? row[column] : empty;
  };
  Point point{.run = ".",
              .step = columns_.step ? step_in(cell(*columns_.step), line) : next_row_++};
  if (columns_.wall_time) point.wall_time = wall_time_in(cell(*columns_.wall_time));
  if (columns_.run && !cell(*columns_.run).text.empty()) point.run = cell(*columns_.run).text;
  check_encoding(point.run);
  for (const Columns::Series& series : columns_.series) {
    if (series.column >= row.size()) break;
    point.tag = columns_.tag ? cell(*columns_.tag).text : series.tag;
    try {
      read_value(row[series.column], point, line);
    } catch (const BadLine& failure) {
      report_.error(line, failure.what());
    }
  }
  for (const size_t column : columns_.unused) {
    if (column >= row.size()) break;
    if (row[column].text.empty()) continue;
    const std::string& name = columns_.names[column];
    const std::string which = name.empty() ? std::to_string(column + 1) : text::quote(name);
    warn_once("column " + which, line,
              "column " + which + " is not logged: " +
                  (name.empty() ? "it has no name" : "the values are in the column \"value\""));
  }
}

std::optional<double> RowReader::number_in(const Cell& cell) {
  return cell.typed ? plain_number(cell.text) : numbers_.read(trimmed(cell.text));
}

int64_t RowReader::step_in(const Cell& cell, uint64_t line) {
  const std::string_view digits = trimmed(cell.text);
  if (digits.empty()) throw BadLine("the step is empty");
  int64_t step = 0;
  const auto [end, failure] = std::from_chars(digits.data(), digits.data() + digits.size(), step);
  if (failure == std::errc() && end == digits.data() + digits.size()) return step;
  const std::optional<double> number = number_in(cell);
  if (!number) throw BadLine("the step " + text::quote(digits) + " is not a number");
  if (!(std::abs(*number) < 0x1p63)) {
    throw BadLine("the step " + text::quote(digits) + " is not a 64-bit integer");
  }
  if (*number != std::trunc(*number)) {
    warn_once("step", line, "steps such as " + text::quote(digits) + " lose their fraction");
  }
  return static_cast<int64_t>(*number);
}

std::optional<double> RowReader::wall_time_in(const Cell& cell) {
  if (means_missing(trimmed(cell.text))) return std::nullopt;
  // A spreadsheet often leaves this column as it was typed, so it says nothing about the others.
  const std::optional<double> seconds = NumberReader(".").read(trimmed(cell.text));
  if (seconds && std::abs(*seconds) < kImplausibleSeconds) return seconds;
  throw BadLine("the wall time " + text::quote(cell.text) +
                " is not in seconds since 1970: " + likely_unit(std::abs(seconds.value_or(NAN))) +
                ", or leave it out to use the time of reading");
}

// A column that never holds a number, such as one of remarks, is no mistake in any one line. Text
// in a column that holds numbers, before or after it, is. Lists of varying length, as of the
// rewards in RLlib's latest episodes, are text even where they have one element.
void RowReader::read_value(const Cell& cell, Point point, uint64_t line) {
  const std::string_view text = trimmed(cell.text);
  if (means_missing(text)) return;
  std::optional<double> number = number_in(cell);
  if (!number && equal_in_any_case(text, "true")) number = 1;
  if (!number && equal_in_any_case(text, "false")) number = 0;
  Held& held = held_[std::hash<std::string_view>()(point.tag)];
  if (cell.listed && held.list) return;
  if (!number) {
    const std::string cause =
        text::quote(text) + " for " + text::quote(point.tag) + " is not a number";
    if ((cell.listed ? held.bare_number : held.number) || columns_.tag) throw BadLine(cause);
    held.list = held.list || cell.listed;
    skipped_text_ = true;
    if (held.first_text_line != 0) return;
    held.first_text_line = line;
    return report_.warn(line, cause + "; text is not logged");
  }
  if (!held.number) {
    if (point.tag.empty()) throw BadLine("the tag is empty");
    check_tag_length(point.tag);
    check_encoding(point.tag);
    held.number = true;
    if (held.first_text_line != 0) {
      report_.error(held.first_text_line, text::quote(point.tag) + " has no number before line " +
                                              std::to_string(line) + ", only text");
    }
  }
  held.bare_number = held.bare_number || !cell.listed;
  if (std::isfinite(*number) && std::isinf(static_cast<float>(*number))) {
    warn_once("range", line, "values such as " + text::quote(text) + " are infinite as float32");
  }
  point.value = *number;
  sink_(point);
  ++points_;
}

void RowReader::warn_once(const std::string& key, uint64_t line, const std::string& message) {
  if (warned_.insert(key).second) report_.warn(line, message);
}

}  // namespace tfeventd::cli
