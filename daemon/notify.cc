#include "daemon/notify.h"

#include <spdlog/spdlog.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <cerrno>
#include <cstddef>
#include <cstdlib>
#include <system_error>

#include "os/fd.h"

namespace tfeventd::daemon {

void notify_systemd(std::string_view state) {
  const char* path = std::getenv("NOTIFY_SOCKET");
  if (path == nullptr || *path == '\0') return;

  sockaddr_un address{.sun_family = AF_UNIX};
  const size_t length = std::string_view(path).copy(address.sun_path, sizeof address.sun_path);
  if (*path == '@') address.sun_path[0] = '\0';  // The abstract namespace.
  const os::Fd fd(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  if (sendto(fd.get(), state.data(), state.size(), MSG_NOSIGNAL,
             reinterpret_cast<const sockaddr*>(&address),
             offsetof(sockaddr_un, sun_path) + length) < 0) {
    spdlog::warn("cannot notify systemd at {}: {}", path, std::generic_category().message(errno));
  }
}

}  // namespace tfeventd::daemon
