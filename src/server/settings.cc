#include "server/settings.h"

namespace tfeventd::server {

std::vector<std::string_view> Settings::reload(Settings fresh) {
  std::vector<std::string_view> kept;
  const auto keep = [&](auto member, std::string_view key) {
    if (fresh.*member != this->*member) kept.push_back(key);
    fresh.*member = this->*member;
  };
  keep(&Settings::socket, "socket");
  keep(&Settings::socket_mode, "socket_mode");
  keep(&Settings::logdir, "logdir");
  keep(&Settings::per_user, "per_user");
  keep(&Settings::reader_group, "reader_group");
  keep(&Settings::queue_bytes, "queue_bytes");
  keep(&Settings::max_open_files, "max_open_files");
  keep(&Settings::metrics_listen, "metrics_listen");
  fresh.umask = umask;
  *this = std::move(fresh);
  return kept;
}

}  // namespace tfeventd::server
