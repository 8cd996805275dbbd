#include "store/file_name.h"

#include <spdlog/fmt/fmt.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <climits>
#include <optional>

namespace tfeventd::store {
namespace {

constexpr size_t kSecondsDigits = 10;
constexpr int64_t kLastSecond = 9'999'999'999;
constexpr size_t kCounterDigits = 6;
constexpr int64_t kLastCounter = 999'999;

std::optional<int64_t> digits_after(std::string_view prefix, size_t count, std::string_view name) {
  if (!name.starts_with(prefix) || name.size() < prefix.size() + count) return std::nullopt;
  const char* first = name.data() + prefix.size();
  uint64_t value = 0;
  if (std::from_chars(first, first + count, value).ptr != first + count) return std::nullopt;
  return static_cast<int64_t>(value);
}

int64_t microseconds_of(std::chrono::system_clock::time_point time) {
  return std::max<int64_t>(time.time_since_epoch() / std::chrono::microseconds(1), 0);
}

std::string stem_of(int64_t seconds, std::string_view host) {
  return fmt::format("{}{:010}.{}.", kEventFilePrefix, seconds, host);
}

}  // namespace

std::string host_name() {
  std::array<char, 65> buffer{};
  if (::gethostname(buffer.data(), buffer.size() - 1) != 0 || buffer[0] == '\0') return "localhost";
  std::string host = buffer.data();
  for (char& c : host) {
    if (std::isalnum(static_cast<unsigned char>(c)) == 0 && c != '-' && c != '.') c = '_';
  }
  return host;
}

bool may_be_our_file(std::string_view name) {
  return name.starts_with(kEventFilePrefix) && name.find('/') == std::string_view::npos &&
         name.size() <= NAME_MAX;
}

std::string_view latest_event_file(const std::vector<std::string>& names) {
  std::string_view latest;
  for (const std::string& name : names) {
    const auto seconds = digits_after(kEventFilePrefix, kSecondsDigits, name);
    if (seconds && *seconds < kLastSecond && name > latest) latest = name;
  }
  return latest;
}

std::string_view latest_file_of(std::string_view host, const std::vector<std::string>& names) {
  std::string_view latest;
  for (const std::string& name : names) {
    const auto seconds = digits_after(kEventFilePrefix, kSecondsDigits, name);
    if (seconds && digits_after(stem_of(*seconds, host), kCounterDigits, name) && name > latest) {
      latest = name;
    }
  }
  return latest;
}

std::string next_file_name(std::string_view latest, std::chrono::system_clock::time_point now,
                           std::string_view host, std::string_view suffix) {
  const int64_t microseconds = microseconds_of(now);
  const int64_t first = microseconds % (kLastCounter + 1);
  const auto stem = [&](int64_t at) { return stem_of(at, host); };
  const auto name = [&](int64_t at, int64_t counter) {
    return fmt::format("{}{:06}{}", stem(at), counter, suffix);
  };
  const int64_t latest_seconds = digits_after(kEventFilePrefix, kSecondsDigits, latest).value_or(0);
  const int64_t seconds =
      std::clamp(microseconds / (kLastCounter + 1), latest_seconds, kLastSecond);
  const auto counter = digits_after(stem(seconds), kCounterDigits, latest);
  if (counter ? first > *counter : name(seconds, first) > latest) return name(seconds, first);
  if (counter && *counter < kLastCounter) return name(seconds, *counter + 1);
  return name(std::min(seconds + 1, kLastSecond), 0);
}

std::string late_file_name(std::string_view place, std::chrono::system_clock::time_point opened,
                           std::string_view suffix) {
  constexpr size_t kDigits = kSecondsDigits + kCounterDigits;
  if (place.ends_with(suffix) && suffix < "~") place.remove_suffix(suffix.size());
  int64_t number = microseconds_of(opened);
  const size_t mark = place.size() - std::min(place.size(), kDigits + 1);
  if (const auto earlier = digits_after("~", kDigits, place.substr(mark))) {
    place = place.substr(0, mark);
    number = std::max(number, *earlier + 1);
  }
  const std::string name = fmt::format("{}~{:016}", place, number);
  return name.size() + suffix.size() > NAME_MAX ? name : name + std::string(suffix);
}

}  // namespace tfeventd::store
