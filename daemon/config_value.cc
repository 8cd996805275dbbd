#include "daemon/config_value.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <numeric>
#include <stdexcept>
#include <string>
#include <vector>

#include "text/quote.h"

namespace tfeventd::daemon {
namespace {

std::string lower_case(std::string_view word) {
  std::string lower(word);
  for (char& c : lower) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return lower;
}

size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t i = 1; i < row.size(); ++i) {
      const size_t replaced = diagonal + (letter == b[i - 1] ? 0 : 1);
      diagonal = row[i];
      row[i] = std::min({replaced, row[i] + 1, row[i - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

double parse_size(std::string_view words) {
  static constexpr auto kUnits = std::to_array<std::pair<std::string_view, double>>({
      {"", 1},
      {"b", 1},
      {"bytes", 1},
      {"kb", 1e3},
      {"mb", 1e6},
      {"gb", 1e9},
      {"tb", 1e12},
      {"kib", 0x1p10},
      {"mib", 0x1p20},
      {"gib", 0x1p30},
      {"tib", 0x1p40},
  });
  std::string lower = lower_case(words);
  // A size copied from a web page has a no-break space before its unit.
  for (std::string_view space : {"\u00a0", "\u202f"}) {
    if (const size_t at = lower.find(space); at != std::string::npos)
      lower.replace(at, space.size(), " ");
  }
  const char* const end = lower.data() + lower.size();
  const char* const start = std::find_if(lower.c_str(), end, [](char c) { return c != ' '; });
  double number = 0;
  const auto [rest, error] = std::from_chars(start, end, number);
  std::string unit(rest, end);
  std::erase(unit, ' ');
  for (const auto& [name, bytes] : kUnits) {
    // Half a byte is no size, but a tenth of a MiB is.
    if (error == std::errc() && unit == name)
      return bytes > 1 ? std::round(number * bytes) : number;
  }
  throw std::invalid_argument(text::quote(words) +
                              " is no size: write one like \"1.5 GiB\", with KiB, MiB, GiB or TiB "
                              "for powers of 1024, or kB, MB, GB or TB for powers of 1000");
}

std::filesystem::path parse_path(std::string_view words, const std::filesystem::path& base) {
  if (words.empty()) throw std::invalid_argument("the path is empty");
  if (std::ranges::any_of(words, [](unsigned char c) { return c < 0x20; })) {
    throw std::invalid_argument(text::quote(words) +
                                " holds a control character: separate folders with /, not \\");
  }
  if (words.starts_with('$')) {
    throw std::invalid_argument(text::quote(words) +
                                " starts with a variable, which is not expanded: write it out");
  }
  std::filesystem::path path = words;
  if (words.starts_with('~')) {
    const char* home = std::getenv("HOME");
    if (*path.begin() != "~" || home == nullptr) {
      throw std::invalid_argument("cannot tell whose home " + text::quote(words) +
                                  " is in: write it out");
    }
    path = home + std::string(words.substr(1));
  }
  // Not lexically_normal(): past a symbolic link, ".." does not undo the name before it.
  std::filesystem::path clean;
  for (const auto& part : path.is_absolute() ? path : std::filesystem::absolute(base / path)) {
    if (!part.empty() && part != ".") clean /= part;
  }
  return clean;
}

size_t parse_choice(std::string_view word, std::span<const std::string_view> choices) {
  const auto found = std::ranges::find(choices, lower_case(word));
  if (found != choices.end()) return found - choices.begin();
  std::string message = text::quote(word) + " is not one of ";
  for (std::string_view choice : choices) {
    message += (choice == choices.front() ? "" : ", ") + text::quote(choice);
  }
  throw std::invalid_argument(message);
}

std::string_view nearest(std::string_view word, std::span<const std::string_view> names) {
  const std::string lower = lower_case(word.substr(0, 64));
  std::string_view best;
  size_t least = std::min<size_t>(4, lower.size() / 2);
  for (std::string_view name : names) {
    // A name without its unit, such as "sync_interval", is one slip away.
    const size_t distance = name.starts_with(lower + "_") ? 1 : edit_distance(lower, name);
    if (distance < least) {
      least = distance;
      best = name;
    }
  }
  return best;
}

}  // namespace tfeventd::daemon
