// A config file's text, as editors and people leave it.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace tfeventd::daemon {

// Throws std::runtime_error if the file cannot be read or is far too large for a config.
std::string read_config_bytes(const std::filesystem::path& file);

// UTF-8 with plain line ends and no byte-order mark. Comments on lines of their own are emptied, so
// their encoding does not matter. Throws std::invalid_argument if the rest has a zero byte.
std::string clean_config_text(std::string_view bytes);

// Why a line that is no TOML was probably written that way, and the remedy; empty if unknown.
std::string_view likely_mistake(std::string_view line);

}  // namespace tfeventd::daemon
