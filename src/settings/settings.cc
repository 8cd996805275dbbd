#include "settings/settings.h"

#include <utility>

namespace tfeventd {

std::vector<std::string_view> Settings::keep_fixed_keys_of(const Settings& running) {
  std::vector<std::string_view> kept;
  const auto keep = [&](auto member, std::string_view key) {
    if (std::exchange(this->*member, running.*member) != running.*member) kept.push_back(key);
  };
  keep(&Settings::socket, "socket");
  keep(&Settings::socket_mode, "socket_mode");
  keep(&Settings::logdir, "logdir");
  keep(&Settings::per_user, "per_user");
  keep(&Settings::reader_group, "reader_group");
  keep(&Settings::queue_bytes, "queue_bytes");
  keep(&Settings::max_open_files, "max_open_files");
  keep(&Settings::metrics_listen, "metrics_listen");
  umask = running.umask;
  return kept;
}

}  // namespace tfeventd
