#include "server/limits.h"

#include <spdlog/spdlog.h>
#include <sys/resource.h>
#include <sys/socket.h>

namespace tfeventd::server {
namespace {

using writer::Refused;

uint64_t open_file_limit() {
  rlimit files{};
  return ::getrlimit(RLIMIT_NOFILE, &files) == 0 ? files.rlim_cur : 1024;
}

std::optional<Refused> too_many(const Sessions& sessions, uint64_t of_user) {
  const auto settings = sessions.shared.settings.get();
  if (const uint64_t most = settings->max_connections_per_user; of_user >= most) {
    return writer::past_limit("you have too many connections", std::to_string(most),
                              "max_connections_per_user");
  }
  // A client takes two descriptors, and writer threads need some for a moment.
  const uint64_t limit = open_file_limit();
  const uint64_t kept = sessions.shared.open_event_files + std::min<uint64_t>(64, limit / 2);
  const uint64_t most = (limit - std::min(limit, kept)) / 2;
  // With per_user no one gets more than half of what the others leave.
  if (sessions.all.size() + (settings->per_user ? of_user : 0) < most) return std::nullopt;
  return Refused(fmt::format("the daemon may open only {} files, which is enough for {} "
                             "connections: raise its limit (ulimit -n, LimitNOFILE=)",
                             limit, most),
                 pb::Refusal::LIMIT);
}

}  // namespace

uint64_t open_event_files(const Settings& settings) {
  return std::min(settings.max_open_files, open_file_limit() / 4);
}

std::optional<Peer> admit(Sessions& sessions, int socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  if (::getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) return std::nullopt;
  const auto refused = too_many(sessions, sessions.user(peer.uid).account.connections);
  if (!refused) return Peer{peer.uid, peer.pid};

  ++sessions.shared.refusals[refused->code];
  const std::string frame =
      protocol::framed(writer::reply_to(1, 0, refused->as_fatal()).SerializeAsString());
  ::send(socket, frame.data(), frame.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
  if (Clock::now() - sessions.refusal_logged_at > std::chrono::seconds(10)) {
    sessions.refusal_logged_at = Clock::now();
    spdlog::warn("refused process {} (user {}): {}", peer.pid, peer.uid, refused->what());
  }
  return std::nullopt;
}

}  // namespace tfeventd::server
