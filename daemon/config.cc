#include "daemon/config.h"

#include <grp.h>
#include <toml++/toml.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <functional>
#include <iomanip>
#include <map>
#include <sstream>
#include <stdexcept>
#include <vector>

#include "daemon/config_text.h"
#include "daemon/config_value.h"
#include "monitor/metrics_endpoint.h"
#include "protocol/socket.h"
#include "text/quote.h"
#include "text/utf8.h"

namespace tfeventd::daemon {
namespace {

namespace fs = std::filesystem;
using std::chrono::milliseconds;

constexpr uint64_t kKiB = uint64_t{1} << 10;
constexpr uint64_t kMiB = uint64_t{1} << 20;
constexpr uint64_t kGiB = uint64_t{1} << 30;
constexpr uint64_t kTiB = uint64_t{1} << 40;
constexpr uint64_t kMillion = 1'000'000;

// A key, bound to the member of one Config that it sets.
struct Key {
  std::string_view name;
  std::function<void(const toml::node&)> set;  // Throws std::invalid_argument.
  std::string value;                           // As TOML, when the key was bound.
};

template <typename Node>
std::string as_toml(const Node& node) {
  std::ostringstream out;
  out << toml::toml_formatter(node, toml::format_flags::allow_unicode_strings);
  return out.str();
}

[[noreturn]] void reject(const toml::node& node, const std::string& expected) {
  const std::string found = node.is_value() ? as_toml(node) : "a list or a table";
  throw std::invalid_argument("expected " + expected + ", not " + found);
}

std::string_view string_of(const toml::node& node) {
  if (!node.is_string()) reject(node, "text in quotes");
  return node.as_string()->get();
}

// A number, in quotes or not; else NaN, which is within no range.
double number_of(const toml::node& node) {
  double number = std::nan("");
  if (node.is_number()) return node.value_or(number);
  if (!node.is_string()) return number;
  const std::string& words = node.as_string()->get();
  const char* const end = words.data() + words.size();
  return std::from_chars(words.data(), end, number).ptr == end ? number : std::nan("");
}

bool is_whole_within(double number, uint64_t least, uint64_t most) {
  return number >= static_cast<double>(least) && number <= static_cast<double>(most) &&
         number == std::floor(number);
}

Key count_key(std::string_view name, uint64_t& member, uint64_t least, uint64_t most) {
  const auto set = [&member, least, most](const toml::node& node) {
    if (!is_whole_within(number_of(node), least, most)) {
      reject(node, "a whole number from " + std::to_string(least) + " to " + std::to_string(most));
    }
    member = static_cast<uint64_t>(number_of(node));
  };
  return {name, set, std::to_string(member)};
}

Key size_key(std::string_view name, uint64_t& member, uint64_t least, uint64_t most) {
  const auto set = [&member, least, most](const toml::node& node) {
    const double bytes = node.is_string() ? parse_size(string_of(node)) : number_of(node);
    if (!is_whole_within(bytes, least, most)) {
      reject(node,
             "a size from " + text::bytes_in_words(least) + " to " + text::bytes_in_words(most));
    }
    member = static_cast<uint64_t>(bytes);
  };
  return {name, set, text::quote(text::bytes_in_words(member))};
}

Key seconds_key(std::string_view name, milliseconds& member, bool zero_for_never = false) {
  const auto set = [&member, zero_for_never](const toml::node& node) {
    const double seconds = number_of(node);
    if (!(seconds >= 0.001 && seconds <= kMillion) && !(zero_for_never && seconds == 0)) {
      reject(node, std::string(zero_for_never ? "0 for never, or " : "") +
                       "a number of seconds from 0.001 to " + std::to_string(kMillion));
    }
    member = milliseconds(std::llround(seconds * 1000));
  };
  std::ostringstream value;
  value.precision(10);
  value << std::chrono::duration<double>(member).count();
  return {name, set, value.str()};
}

Key path_key(std::string_view name, fs::path& member, const fs::path& base) {
  const auto set = [&member, base](const toml::node& node) {
    member = parse_path(string_of(node), base);
  };
  return {name, set, as_toml(toml::value(member.native()))};
}

Key socket_key(std::string_view name, fs::path& member, const fs::path& base) {
  Key key = path_key(name, member, base);
  key.set = [&member, set_path = key.set](const toml::node& node) {
    set_path(node);
    protocol::socket_address(member.native());
  };
  return key;
}

// In quotes, since a bare 660 is decimal in TOML.
Key mode_key(std::string_view name, std::optional<mode_t>& member) {
  const auto set = [&member](const toml::node& node) {
    const std::string words = node.value_or(std::string());
    const bool octal = words.find_first_not_of("01234567") == std::string::npos &&
                       (words.size() == 3 || (words.size() == 4 && words[0] == '0'));
    if (!octal && words != "umask") reject(node, R"(a mode in quotes like "0660", or "umask")");
    member = octal ? std::optional<mode_t>(std::stoul(words, nullptr, 8)) : std::nullopt;
  };
  std::ostringstream digits;
  digits << std::oct << std::setfill('0') << std::setw(4) << member.value_or(0);
  return {name, set, text::quote(member ? digits.str() : "umask")};
}

// `choices` are in the order of the member's values.
template <typename Member>
Key choice_key(std::string_view name, Member& member,
               const std::vector<std::string_view>& choices) {
  const auto set = [&member, choices](const toml::node& node) {
    member = static_cast<Member>(parse_choice(string_of(node), choices));
  };
  return {name, set, text::quote(choices[static_cast<size_t>(member)])};
}

Key flag_key(std::string_view name, bool& member) {
  const auto set = [&member](const toml::node& node) {
    constexpr std::array<std::string_view, 2> kWords{"false", "true"};
    if (!node.is_boolean() && !node.is_string()) reject(node, "true or false");
    member = node.is_boolean() ? node.value_or(false) : parse_choice(string_of(node), kWords) == 1;
  };
  return {name, set, member ? "true" : "false"};
}

// A name or a number; "" for none.
Key group_key(std::string_view name, std::optional<gid_t>& member) {
  const auto set = [&member](const toml::node& node) {
    if (is_whole_within(number_of(node), 0, UINT32_MAX - 1)) {
      member = static_cast<gid_t>(number_of(node));
    } else if (string_of(node).empty()) {
      member.reset();
    } else if (const group* found = ::getgrnam(std::string(string_of(node)).c_str())) {
      member = found->gr_gid;
    } else {
      reject(node, "a group that exists on this machine");
    }
  };
  const group* known = member ? ::getgrgid(*member) : nullptr;
  return {name, set,
          known    ? text::quote(known->gr_name)
          : member ? std::to_string(*member)
                   : "\"\""};
}

// "" for none.
Key address_key(std::string_view name, std::string& member) {
  const auto set = [&member](const toml::node& node) {
    if (!node.is_string()) reject(node, "an address and a port, such as \"127.0.0.1:9464\"");
    member = string_of(node);
    if (!member.empty()) monitor::check_address(member);
  };
  return {name, set, text::quote(member)};
}

std::vector<Key> keys_of(Config& config, const fs::path& base) {
  Settings& s = config.server;
  return {
      path_key("logdir", s.logdir, base),
      socket_key("socket", s.socket, base),
      mode_key("socket_mode", s.socket_mode),
      flag_key("per_user", s.per_user),
      group_key("reader_group", s.reader_group),
      address_key("metrics_listen", s.metrics_listen),
      choice_key("log_level", config.log_level, {"debug", "info", "warning", "error"}),
      choice_key("when_full", s.drop_when_full, {"block", "drop"}),
      size_key("rotate_bytes", s.rotate_bytes, kKiB, 1024 * kTiB),
      seconds_key("sync_interval_seconds", s.sync_interval),
      seconds_key("drain_timeout_seconds", s.drain_timeout),
      seconds_key("idle_exit_seconds", s.idle_exit, /*zero_for_never=*/true),
      size_key("max_event_bytes", s.max_event_bytes, kKiB, kGiB),
      size_key("queue_bytes", s.queue_bytes, kMiB, kTiB),
      size_key("max_backlog_bytes", s.max_backlog_bytes, 256 * kKiB, 4 * kGiB),
      size_key("max_run_name_bytes", s.max_run_name_bytes, 1, 4000),
      count_key("max_run_name_levels", s.max_run_name_levels, 1, 2000),
      count_key("max_connections_per_user", s.max_connections_per_user, 1, kMillion),
      count_key("max_open_runs_per_user", s.max_open_runs_per_user, 1, kMillion),
      size_key("max_ring_bytes_per_user", s.max_ring_bytes_per_user, kMiB, 1024 * kTiB),
      count_key("max_open_files", s.max_open_files, 1, kMillion),
      size_key("max_disk_bytes_per_user", s.max_disk_bytes_per_user, 0, 1024 * kTiB),
      size_key("min_free_bytes", s.min_free_bytes, 0, 1024 * kTiB),
  };
}

void set_key(const std::vector<Key>& keys, std::string_view name, const toml::node& node) {
  const auto key = std::ranges::find(keys, name, &Key::name);
  if (key != keys.end()) return key->set(node);
  if (node.is_table() || node.is_array_of_tables()) {
    throw std::invalid_argument("unknown key: the file has no sections, so remove this heading");
  }
  std::vector<std::string_view> names(keys.size());
  std::ranges::transform(keys, names.begin(), &Key::name);
  const std::string_view near = nearest(name, names);
  throw std::invalid_argument(near.empty()
                                  ? "unknown key: tfeventd --check-config lists them all"
                                  : "unknown key: did you mean " + std::string(near) + "?");
}

std::string mistake(const fs::path& file, size_t line, std::string_view key, std::string_view why) {
  return text::printable(file.native() + ":" + std::to_string(line) + ": " +
                         std::string(key.substr(0, 64)) + (key.empty() ? "" : ": ") +
                         std::string(why));
}

toml::table parse_toml(std::string_view bytes, const fs::path& file) {
  std::string clean;
  try {
    clean = clean_config_text(bytes);
    return toml::parse(clean);
  } catch (const std::invalid_argument& error) {
    throw std::runtime_error(mistake(file, 1, "", error.what()));
  } catch (const toml::parse_error& error) {
    // The parser decodes ahead, so it may blame an earlier line for bytes that are not UTF-8.
    const bool misencoded = !text::is_utf8(clean);
    std::istringstream lines(clean);
    std::string line;
    size_t number = 0;
    while (std::getline(lines, line)) {
      ++number;
      if (misencoded ? !text::is_utf8(line) : number == error.source().begin.line) break;
    }
    std::string key;
    std::istringstream(line.substr(0, line.find_first_of("=:"))) >> key;
    const std::string_view hint = likely_mistake(line);
    const bool repeated = error.description().find("redefine") != std::string_view::npos;
    throw std::runtime_error(mistake(file, number, key,
                                     repeated       ? "the key is set twice: remove one"
                                     : hint.empty() ? error.description()
                                                    : hint));
  }
}

}  // namespace

Config parse_config(std::string_view bytes, const fs::path& file) {
  Config config;
  const std::vector<Key> keys = keys_of(config, file.parent_path());
  std::map<size_t, std::string> mistakes;
  const toml::table table = parse_toml(bytes, file);
  for (const auto& [name, node] : table) {
    try {
      set_key(keys, name.str(), node);
    } catch (const std::exception& error) {
      const size_t line = name.source().begin.line;
      mistakes[line] = mistake(file, line, name.str(), error.what());
    }
  }
  const Settings& s = config.server;
  for (const auto& [key, is_set] :
       {std::pair("max_disk_bytes_per_user", s.max_disk_bytes_per_user > 0),
        std::pair("reader_group", s.reader_group.has_value())}) {
    if (!is_set || s.per_user) continue;
    const size_t line = table.get(key)->source().begin.line;
    mistakes[line] = mistake(file, line, key, "this has no effect without per_user = true");
  }
  std::string message;
  for (const auto& [line, words] : mistakes) message += (message.empty() ? "" : "\n") + words;
  if (!message.empty()) throw std::runtime_error(message);
  return config;
}

Config read_config(const fs::path& file) {
  return parse_config(read_config_bytes(file), file);
}

std::string format_config(const Config& config) {
  Config bound = config;
  std::string lines;
  for (const Key& key : keys_of(bound, {}))
    lines += std::string(key.name) + " = " + key.value + "\n";
  return lines;
}

}  // namespace tfeventd::daemon
