#include "protocol/socket.h"

#include <sys/socket.h>
#include <sys/time.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>

#include "os/error.h"
#include "os/process.h"
#include "os/write_all.h"
#include "protocol/frame.h"
#include "text/quote.h"

namespace tfeventd::protocol {
namespace {

// A blocking socket says EAGAIN when its time limit has passed.
[[noreturn]] void fail(const char* call) {
  os::fail(call, errno == EAGAIN ? ETIMEDOUT : errno);
}

// Grows `bytes` to `size` as the data arrives. False if the peer hangs up first.
bool receive(const Fd& socket, std::string& bytes, size_t size) {
  while (bytes.size() < size) {
    const size_t had = bytes.size();
    bytes.resize(std::min(size, had + (64 << 10)));
    const ssize_t got = ::recv(socket.get(), bytes.data() + had, bytes.size() - had, 0);
    if (got == 0 || (got < 0 && errno == ECONNRESET)) return false;
    if (got < 0 && errno != EINTR) fail("recv");
    bytes.resize(had + static_cast<size_t>(std::max<ssize_t>(got, 0)));
  }
  return true;
}

}  // namespace

std::optional<std::string> chosen_socket(std::string_view chosen) {
  if (!chosen.empty()) return std::string(chosen);
  const char* variable = std::getenv("TFEVENTD_SOCKET");
  if (variable != nullptr && *variable != '\0') return variable;
  return std::nullopt;
}

std::string no_daemon_message(std::string_view path, std::string_view cause) {
  const std::string remedy =
      path == kSystemSocket
          ? "start the service with `systemctl start tfeventd`, or start your own with `tfeventd "
            "--logdir DIR --socket PATH` and set TFEVENTD_SOCKET=PATH"
          : "start one with `tfeventd --logdir DIR --socket " + text::printable(path) + "`";
  return "no tfeventd answers at " + text::quote(path) + " (" + std::string(cause) + "): " + remedy;
}

sockaddr_un socket_address(std::string_view path) {
  sockaddr_un address{.sun_family = AF_UNIX};
  if (path.size() >= sizeof address.sun_path) {
    os::fail("a socket's path can have at most 107 bytes", ENAMETOOLONG);
  }
  path.copy(address.sun_path, path.size());
  return address;
}

Fd make_socket() {
  Fd socket(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (!socket) fail("socket");
  return os::above_standard(std::move(socket));
}

void connect(const Fd& socket, std::string_view path, std::chrono::milliseconds timeout) {
  const sockaddr_un address = socket_address(path);
  const auto ms = std::max<long>(timeout.count(), 1);  // 0 would mean for ever.
  const timeval limit{.tv_sec = ms / 1000, .tv_usec = ms % 1000 * 1000};
  for (const int option : {SO_SNDTIMEO, SO_RCVTIMEO}) {
    if (::setsockopt(socket.get(), SOL_SOCKET, option, &limit, sizeof limit) != 0) {
      fail("setsockopt");
    }
  }
  while (::connect(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address)) {
    if (errno != EINTR) fail("connect");
  }
  if (os::is_peer_lingering(socket)) os::fail("connect", ECONNREFUSED);
}

void send(const Fd& socket, std::string_view bytes, int descriptor) {
  const auto send_some = [&](std::string_view rest) {
    iovec piece{const_cast<char*>(rest.data()), rest.size()};
    msghdr message{.msg_iov = &piece, .msg_iovlen = 1};
    alignas(cmsghdr) char control[CMSG_SPACE(sizeof descriptor)] = {};
    if (descriptor >= 0) {
      message.msg_control = control;
      message.msg_controllen = sizeof control;
      cmsghdr* header = CMSG_FIRSTHDR(&message);
      header->cmsg_level = SOL_SOCKET;
      header->cmsg_type = SCM_RIGHTS;
      header->cmsg_len = CMSG_LEN(sizeof descriptor);
      std::memcpy(CMSG_DATA(header), &descriptor, sizeof descriptor);
    }
    const ssize_t sent = ::sendmsg(socket.get(), &message, MSG_NOSIGNAL);
    if (sent > 0) descriptor = -1;
    return sent;
  };
  if (!os::write_all(bytes, send_some).empty()) fail("send");
}

std::optional<std::string> receive_frame(const Fd& socket) {
  std::string frame;
  if (!receive(socket, frame, kLengthBytes)) return std::nullopt;
  if (!receive(socket, frame, *frame_bytes(frame))) return std::nullopt;
  return frame.erase(0, kLengthBytes);
}

}  // namespace tfeventd::protocol
