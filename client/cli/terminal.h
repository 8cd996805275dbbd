// Results as people read them.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tfeventd::cli {

using Rows = std::vector<std::vector<std::string>>;
using Lines = std::vector<std::string>;

// What the standard output is shown on. A pipe has room for all.
struct Screen {
  static constexpr size_t kEndless = 1'000'000'000;

  static Screen now();

  // In one of a terminal's 256 colours.
  std::string painted(const std::string& text, int colour) const;

  size_t columns = kEndless;
  size_t rows = kEndless;  // But for the one that the prompt takes.
  bool has_colour = false;
};

// Of printable text, which may be painted.
size_t columns_taken(std::string_view text);

// Printable text, with "…" in place of what does not fit: its end, or its middle.
std::string without_end(const std::string& text, size_t columns);
std::string without_middle(const std::string& text, size_t columns);

// A run's name or a tag, made printable. A very long one loses its middle, since every row is as
// wide as the widest.
std::string name_cell(std::string_view name);

// Lays printable cells out in columns, once it has measured all rows.
class Alignment {
 public:
  explicit Alignment(const Rows& rows = {});

  void measure(const std::vector<std::string>& row);
  size_t start_of(size_t column) const;
  std::string line(const std::vector<std::string>& row) const;

 private:
  std::vector<size_t> widths_;
};

Lines aligned_lines(const Rows& rows);
std::string aligned(const Rows& rows);
std::string joined(const Lines& lines);

// Printable items in as many columns as fit.
Lines in_columns(const Lines& items, size_t columns);

// Shares `room` out evenly, but gives nobody more than they want. The first get what is left over.
std::vector<size_t> fair_shares(const std::vector<size_t>& wants, size_t room);

// Replaces what the terminal shows with as much of `text` as fits.
std::string as_screen(const std::string& text);

// Six digits, or all of a whole number.
std::string rounded(double number, int digits = 6);

// "12 s", "5 min", "3 h" or "20 d".
std::string rounded_seconds(double seconds);

// How long ago a wall time was, or "-" without one.
std::string age_of(std::optional<double> wall_time);

// "2026-01-31 23:59:00" in the local zone, or the number if it is no such time.
std::string local_time(double wall_time);

}  // namespace tfeventd::cli
