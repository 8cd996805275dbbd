#include "daemon/flags.h"

#include <CLI/CLI.hpp>
#include <cstdlib>
#include <stdexcept>

#include "daemon/config_value.h"
#include "protocol/socket.h"
#include "queue/named_rings.h"
#include "text/quote.h"

namespace tfeventd::daemon {
namespace {

std::filesystem::path path_from(const std::string& source, std::string_view words) {
  try {
    return parse_path(words, {});
  } catch (const std::exception& error) {
    throw std::runtime_error(source + ": " + error.what());
  }
}

std::chrono::milliseconds idle_exit_from_environment() {
  const char* text = std::getenv("TFEVENTD_IDLE_EXIT");
  if (text == nullptr || *text == '\0') return std::chrono::seconds(10);
  char* end = nullptr;
  const double seconds = std::strtod(text, &end);
  if (*end != '\0' || !(seconds >= 0.1 && seconds <= 1e6)) {
    throw std::runtime_error("TFEVENTD_IDLE_EXIT is " + text::quote(text) +
                             ": give a number of seconds from 0.1 to 1000000");
  }
  return std::chrono::milliseconds(static_cast<int64_t>(seconds * 1000));
}

}  // namespace

Flags parse_flags(int argc, char** argv) {
  Flags flags;
  CLI::App app(
      "Writes TensorBoard event files for training jobs. Stays in the foreground; SIGTERM\n"
      "or Ctrl-C writes what is pending and exits.",
      "tfeventd");
  const auto add = [&](const char* name, std::optional<std::string>& value, const char* type,
                       const std::string& help) {
    // Bound to an optional, CLI11 would take an empty value for none.
    const auto set = [&value](const std::string& given) { value = given; };
    app.add_option_function<std::string>(name, set, help)->type_name(type);
  };
  add("--config", flags.config, "FILE", "A TOML file; flags beat it");
  add("--logdir", flags.logdir, "DIR", "Where runs go (default: ./runs)");
  add("--socket", flags.socket, "PATH",
      "Where to listen (default: $TFEVENTD_SOCKET, else " + std::string(protocol::kSystemSocket) +
          ")");
  app.add_flag("--check-config", flags.check_config, "Print the settings in effect and exit");
  app.add_flag("--private", flags.is_private)->group("");  // Hidden: only the client passes it.
  app.set_version_flag("--version", "tfeventd " TFEVENTD_VERSION);
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& done) {
    std::exit(app.exit(done));
  } catch (const CLI::ParseError& error) {
    std::cerr << "tfeventd: " << text::printable(error.what()) << "\nSee tfeventd --help.\n";
    std::exit(kBadUsageStatus);
  }
  return flags;
}

Config effective_config(const Flags& flags) {
  Config config = flags.config ? read_config(path_from("--config", *flags.config)) : Config{};
  Settings& settings = config.server;
  if (flags.logdir || settings.logdir.empty()) {
    settings.logdir = path_from("--logdir", flags.logdir.value_or("runs"));
  }
  // Unlike the log directory, a socket stays as given: made absolute, it might be too long.
  if (flags.socket) {
    settings.socket = path_from("--socket", *flags.socket);
    if (!flags.socket->starts_with('~')) settings.socket = *flags.socket;
  } else if (settings.socket.empty()) {
    settings.socket = protocol::chosen_socket("").value_or(std::string(protocol::kSystemSocket));
  }
  protocol::socket_address(settings.socket.native());
  if (flags.is_private) {
    settings.logdir.clear();
    settings.socket_mode = 0600;
    settings.idle_exit = idle_exit_from_environment();
    settings.ring_folder = queue::ring_folder();
    config.log_level = LogLevel::kWarning;
  }
  return config;
}

}  // namespace tfeventd::daemon
