// Values as people write them in a config file or a flag. A bad one throws std::invalid_argument,
// whose text says what would be right.
#pragma once

#include <filesystem>
#include <span>
#include <string_view>

namespace tfeventd::daemon {

// The bytes in "4096", "128 MiB" or "1.5GB".
double parse_size(std::string_view words);

// An absolute path. A leading "~/" is the home directory; other relative paths start from `base`.
std::filesystem::path parse_path(std::string_view words, const std::filesystem::path& base);

// Which of `choices` the word is, in any letter case.
size_t parse_choice(std::string_view word, std::span<const std::string_view> choices);

// The name that `word` is probably a slip for; empty if none is near.
std::string_view nearest(std::string_view word, std::span<const std::string_view> names);

}  // namespace tfeventd::daemon
