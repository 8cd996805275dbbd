// The config file: its keys, and what they may be set to.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "daemon/log.h"
#include "settings/settings.h"

namespace tfeventd::daemon {

struct Config {
  Settings server;
  LogLevel log_level = LogLevel::kInfo;
};

// `bytes` are the contents of `file`, from whose folder relative paths start. Throws
// std::runtime_error with one line, `FILE:LINE: KEY: cause`, for each mistake.
Config parse_config(std::string_view bytes, const std::filesystem::path& file);

Config read_config(const std::filesystem::path& file);

// Every key with its value, as a config file.
std::string format_config(const Config& config);

}  // namespace tfeventd::daemon
