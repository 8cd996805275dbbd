#include "cli/terminal.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <cmath>
#include <cstdlib>
#include <ctime>
#include <cwchar>
#include <numeric>
#include <utility>

#include "text/quote.h"

namespace tfeventd::cli {
namespace {

constexpr size_t kGap = 2;

// The bytes and columns of the first character. A change of colour counts as one that takes none.
std::pair<size_t, size_t> first_character(std::string_view text) {
  if (text[0] == '\x1b') return {std::min(text.find('m'), text.size() - 1) + 1, 0};
  if (static_cast<unsigned char>(text[0]) < 0x80) return {1, 1};
  wchar_t wide = 0;
  std::mbstate_t state{};
  const size_t bytes = std::mbrtowc(&wide, text.data(), text.size(), &state);
  if (bytes > text.size()) return {1, 1};
  const int width = ::wcwidth(wide);
  return {bytes, width < 0 ? 1 : width};
}

// How many bytes of `text` fit into `columns`.
size_t bytes_within(std::string_view text, size_t columns) {
  size_t end = 0;
  while (end < text.size()) {
    const auto [bytes, width] = first_character(text.substr(end));
    if (width > columns) break;
    end += bytes;
    columns -= width;
  }
  return end;
}

// It keeps up to `end_columns` of the end.
std::string cut(const std::string& text, size_t columns, size_t end_columns) {
  const size_t whole = columns_taken(text);
  if (whole <= columns) return text;
  size_t rest = bytes_within(text, whole - end_columns);
  if (columns_taken(text.substr(rest)) > end_columns) rest += first_character(&text[rest]).first;
  return text.substr(0, bytes_within(text, std::max<size_t>(columns, 1) - 1 - end_columns)) + "…" +
         text.substr(rest);
}

}  // namespace

Screen Screen::now() {
  winsize size{};
  if (::ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0) return {};
  const auto variable = [](const char* name) {
    const char* value = std::getenv(name);
    return std::string_view(value == nullptr ? "" : value);
  };
  return {size.ws_col == 0 ? kEndless : std::max<size_t>(size.ws_col, 20),
          size.ws_row == 0 ? kEndless : size.ws_row - 1U,
          variable("NO_COLOR").empty() && variable("TERM") != "dumb"};
}

std::string Screen::painted(const std::string& text, int colour) const {
  return has_colour ? "\x1b[38;5;" + std::to_string(colour) + 'm' + text + "\x1b[m" : text;
}

size_t columns_taken(std::string_view text) {
  size_t columns = 0;
  while (!text.empty()) {
    const auto [bytes, width] = first_character(text);
    text.remove_prefix(bytes);
    columns += width;
  }
  return columns;
}

std::string without_end(const std::string& text, size_t columns) {
  return cut(text, columns, 0);
}

std::string without_middle(const std::string& text, size_t columns) {
  return cut(text, columns, columns / 2);
}

std::string name_cell(std::string_view name) {
  constexpr size_t kEndBytes = 120;
  if (name.size() <= 2 * kEndBytes + 3) return text::printable(name);
  const auto start_of_character = [&](size_t at) {
    for (int back = 0; back < 3 && (name[at] & 0xc0) == 0x80; ++back) --at;
    return at;
  };
  return text::printable(name.substr(0, start_of_character(kEndBytes))) + "..." +
         text::printable(name.substr(start_of_character(name.size() - kEndBytes)));
}

Alignment::Alignment(const Rows& rows) {
  for (const auto& row : rows) measure(row);
}

void Alignment::measure(const std::vector<std::string>& row) {
  widths_.resize(std::max(widths_.size(), row.size()));
  for (size_t i = 0; i < row.size(); ++i) widths_[i] = std::max(widths_[i], columns_taken(row[i]));
}

size_t Alignment::start_of(size_t column) const {
  size_t start = 0;
  for (size_t i = 0; i < column; ++i) start += widths_.at(i) + kGap;
  return start;
}

std::string Alignment::line(const std::vector<std::string>& row) const {
  std::string text;
  size_t padding = 0;
  for (size_t i = 0; i < row.size(); ++i) {
    if (!row[i].empty()) text.append(std::exchange(padding, 0), ' ').append(row[i]);
    padding += widths_[i] + kGap - columns_taken(row[i]);
  }
  return text;
}

Lines aligned_lines(const Rows& rows) {
  const Alignment alignment(rows);
  Lines lines;
  lines.reserve(rows.size());
  for (const auto& row : rows) lines.push_back(alignment.line(row));
  return lines;
}

std::string aligned(const Rows& rows) {
  return joined(aligned_lines(rows));
}

std::string joined(const Lines& lines) {
  std::string text;
  for (const std::string& line : lines) text.append(line).append("\n");
  return text;
}

Lines in_columns(const Lines& items, size_t columns) {
  for (size_t height = 1;; ++height) {
    Rows rows(height);
    for (size_t i = 0; i < items.size(); ++i) {
      rows[i % height].push_back((i < height ? "" : "  ") + items[i]);
    }
    if (height >= items.size() || Alignment(rows).start_of(rows[0].size()) - kGap <= columns) {
      return aligned_lines(rows);
    }
  }
}

std::vector<size_t> fair_shares(const std::vector<size_t>& wants, size_t room) {
  if (std::reduce(wants.begin(), wants.end()) <= room) return wants;
  std::vector<size_t> shares(wants.size());
  for (size_t i = 0; room > 0; i = (i + 1) % wants.size()) {
    if (shares[i] == wants[i]) continue;
    ++shares[i];
    --room;
  }
  return shares;
}

// The first row is erased apart, or tmux would keep every frame in its history. A line that is too
// long is cut by the terminal, and does not wrap.
std::string as_screen(const std::string& text) {
  const size_t rows = Screen::now().rows;
  const bool fits = std::cmp_less_equal(std::ranges::count(text, '\n'), rows);
  size_t end = fits ? text.size() : 0;
  for (size_t row = 1; !fits && row < rows; ++row) end = text.find('\n', end) + 1;
  return "\x1b[2H\x1b[J\x1b[H\x1b[K\x1b[?7l" + text.substr(0, end) + (fits ? "" : "...\n") +
         "\x1b[?7h";
}

std::string rounded(double number, int digits) {
  if (std::isnan(number)) return "nan";
  if (std::abs(number) < 1e15 && number == std::trunc(number)) {
    return std::to_string(static_cast<int64_t>(number));
  }
  std::array<char, 32> letters;
  char* const first = letters.data();
  return {
      first,
      std::to_chars(first, first + letters.size(), number, std::chars_format::general, digits).ptr};
}

std::string rounded_seconds(double seconds) {
  const auto whole = static_cast<uint64_t>(std::clamp(seconds, 0.0, 1e15));
  for (const auto& [size, unit] : {std::pair{86400U, " d"}, {3600U, " h"}, {60U, " min"}}) {
    if (whole >= 2 * size) return std::to_string(whole / size) + unit;
  }
  return std::to_string(whole) + " s";
}

// Another machine's clock may be ahead.
std::string age_of(std::optional<double> wall_time) {
  const std::chrono::duration<double> now = std::chrono::system_clock::now().time_since_epoch();
  return wall_time > 0 ? rounded_seconds(now.count() - *wall_time) : "-";
}

std::string local_time(double wall_time) {
  if (!(wall_time > 0 && wall_time < 1e11)) return rounded(wall_time);
  const auto seconds = static_cast<std::time_t>(wall_time);
  std::tm parts{};
  std::array<char, 32> letters;
  return {letters.data(),
          std::strftime(letters.data(), letters.size(), "%F %T", ::localtime_r(&seconds, &parts))};
}

}  // namespace tfeventd::cli
