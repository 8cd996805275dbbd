#pragma once

#include <optional>
#include <string_view>

namespace tfeventd::cli {

// Reads numbers as people and spreadsheets write them: 0.5, 0,5, 1,234.5, 1.234,5, 1 234, 1e-3,
// NaN. Only a text such as 1,234 or 1.234 is in doubt. The user's choice settles that, else the
// input's other numbers, else the mark that is usual in its kind of file.
class NumberReader {
 public:
  // `chosen` is the user's decimal mark, or empty.
  explicit NumberReader(std::string_view chosen) : chosen_(chosen.empty() ? '\0' : chosen[0]) {}

  void set_usual_mark(char mark) { usual_ = mark; }

  // Nothing if `text` is no number. Throws BadLine if it stays in doubt.
  std::optional<double> read(std::string_view text);

  // Only notes which decimal mark `text` shows, if any.
  void study(std::string_view text);

  bool has_evidence() const { return seen_point_ || seen_comma_; }

 private:
  bool is_decimal(char mark, std::string_view text) const;

  char chosen_;
  char usual_ = '.';
  bool seen_point_ = false;
  bool seen_comma_ = false;
};

// A number as programs write it.
std::optional<double> plain_number(std::string_view text);

// An empty cell, or what R, Julia, pandas and spreadsheets put in one.
bool means_missing(std::string_view text);

bool equal_in_any_case(std::string_view a, std::string_view b);

}  // namespace tfeventd::cli
