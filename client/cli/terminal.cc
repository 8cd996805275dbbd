#include "cli/terminal.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <cwchar>

#include "text/quote.h"

namespace tfeventd::cli {
namespace {

size_t columns_taken(const std::string& text) {
  std::wstring wide(text.size(), L'\0');
  const size_t characters = std::mbstowcs(wide.data(), text.c_str(), wide.size());
  const int width = characters <= wide.size() ? ::wcswidth(wide.data(), characters) : -1;
  return width < 0 ? text.size() : static_cast<size_t>(width);
}

}  // namespace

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

std::string aligned(const Rows& rows) {
  std::vector<size_t> widths(rows.front().size());
  for (const auto& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], columns_taken(row[i]));
  }
  std::string text;
  for (const auto& row : rows) {
    for (size_t i = 0; i + 1 < row.size(); ++i) {
      text.append(row[i]).append(widths[i] + 2 - columns_taken(row[i]), ' ');
    }
    text += row.back() + '\n';
  }
  return text;
}

std::string as_screen(const std::string& text) {
  winsize size{};
  const size_t rows = ::ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 ? size.ws_row : 0;
  size_t end = 0;
  for (size_t row = 2; end < text.size() && (rows == 0 || row < rows); ++row) {
    end = text.find('\n', end) + 1;
  }
  return "\x1b[H\x1b[J" + text.substr(0, end) + (end < text.size() ? "...\n" : "");
}

std::string age_of(std::optional<double> wall_time) {
  const std::chrono::duration<double> now = std::chrono::system_clock::now().time_since_epoch();
  if (!wall_time || !(*wall_time > 0)) return "-";
  // Another machine's clock may be ahead.
  const auto seconds = static_cast<uint64_t>(std::max(now.count() - *wall_time, 0.0));
  for (const auto& [size, unit] : {std::pair{86400U, " d"}, {3600U, " h"}, {60U, " min"}}) {
    if (seconds >= 2 * size) return std::to_string(seconds / size) + unit;
  }
  return std::to_string(seconds) + " s";
}

std::string sparkline(const std::vector<float>& numbers) {
  constexpr std::array kBars{"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  double low = HUGE_VAL;
  double high = -HUGE_VAL;
  for (const double number : numbers) {
    if (!std::isfinite(number)) continue;
    low = std::min(low, number);
    high = std::max(high, number);
  }
  std::string line;
  for (const double number : numbers) {
    const double height = high > low ? (number - low) / (high - low) : 0;
    line += std::isfinite(number) ? kBars.at(std::lround(height * (kBars.size() - 1))) : "!";
  }
  return line;
}

}  // namespace tfeventd::cli
