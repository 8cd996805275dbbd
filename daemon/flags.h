// The command line, and how it combines with the config file and the environment.
#pragma once

#include <optional>
#include <string>

#include "daemon/config.h"

namespace tfeventd::daemon {

inline constexpr int kBadUsageStatus = 2;

struct Flags {
  std::optional<std::string> config;
  std::optional<std::string> logdir;
  std::optional<std::string> socket;
  bool check_config = false;
  bool is_private = false;  // A client started it, for directories only.
};

// Exits after --help, --version or a mistake.
Flags parse_flags(int argc, char** argv);

// A flag beats the file, and the file beats the defaults. Throws with a message for the user.
Config effective_config(const Flags& flags);

}  // namespace tfeventd::daemon
