#include "connection.h"

#include <poll.h>
#include <sys/socket.h>

#include <system_error>

#include "os/process.h"
#include "private_daemon.h"
#include "private_socket.h"
#include "protocol/requests.h"
#include "protocol/socket.h"
#include "text/quote.h"

namespace tfeventd::client {
namespace {

using std::chrono::milliseconds;

Error no_daemon(const Endpoint& endpoint, const std::string& cause) {
  if (!endpoint.is_private) {
    return {Error::Code::kNoDaemon, protocol::no_daemon_message(endpoint.socket, cause)};
  }
  return {Error::Code::kNoDaemon, "the private daemon at " + text::quote(endpoint.socket) +
                                      " does not answer (" + cause + "): its log is " +
                                      text::quote(endpoint.socket + ".log")};
}

}  // namespace

void Connection::connect(const std::string& path, milliseconds timeout) {
  {
    const os::Lock lock(mutex_);
    if (interrupted_) throw Error(Error::Code::kClosed, "the writer is closed");
    attached_ = false;
    socket_.reset(protocol::make_socket());
  }
  protocol::connect(socket_.get(), path, timeout);
}

protocol::Welcome Connection::greet(milliseconds timeout, uint64_t after_ring) {
  const std::string path =
      endpoint_.is_private ? private_socket_after(endpoint_.socket) : endpoint_.socket;
  const auto try_to_connect = [&] {
    try {
      connect(path, timeout);
      return true;
    } catch (const std::system_error& error) {
      if (error.code() == std::errc::no_such_file_or_directory) return false;
      if (error.code() == std::errc::connection_refused) return false;
      throw;
    }
  };
  try {
    if (endpoint_.is_private) {
      reach_private_daemon(path, timeout, try_to_connect);
    } else {
      connect(path, timeout);
    }
  } catch (const std::system_error& error) {
    const bool too_long = error.code() == std::errc::filename_too_long;
    if (error.code() != std::errc::permission_denied) {
      throw no_daemon(endpoint_, too_long ? error.what() : error.code().message());
    }
    throw Error(Error::Code::kNoDaemon,
                "you may not connect to the daemon at " + text::quote(endpoint_.socket) +
                    " (Permission denied): ask to join the group that owns the socket");
  }
  const protocol::Reply reply = exchange(protocol::hello_frame(after_ring), -1);
  if (const auto* welcome = std::get_if<protocol::Welcome>(&reply.kind)) return *welcome;
  throw no_daemon(endpoint_, "something else listens there");
}

uint64_t Connection::attach(const os::Fd& ring) {
  if (!ring) throw no_daemon(endpoint_, "the job has closed the descriptor of its backlog");
  const protocol::Reply reply = exchange(protocol::attach_frame(), ring.get());
  const auto* done = std::get_if<protocol::Done>(&reply.kind);
  if (done == nullptr) throw no_daemon(endpoint_, "it did not take the ring");
  const os::Lock lock(mutex_);
  attached_ = true;
  return done->ring_sequence;
}

protocol::Reply Connection::exchange(std::string_view frame, int descriptor) {
  try {
    try {
      protocol::send(socket_.get(), frame, descriptor);
    } catch (const std::system_error& error) {
      // A daemon that turns us away hangs up, but has said why.
      if (error.code() != std::errc::broken_pipe && error.code() != std::errc::connection_reset)
        throw;
    }
    const auto message = protocol::receive_frame(socket_.get());
    if (!message) throw HungUp(no_daemon(endpoint_, "it hung up"));
    protocol::Reply reply = protocol::decode_reply(*message);
    if (const auto* refusal = std::get_if<protocol::Refusal>(&reply.kind)) {
      throw Error(Error::Code::kRefused, refusal->message);
    }
    return reply;
  } catch (const std::system_error& error) {
    throw no_daemon(endpoint_, error.code().message());
  }
}

bool Connection::wait(milliseconds timeout) const {
  pollfd wanted{socket_.get().get(), POLLIN};
  if (wanted.fd < 0 || ::poll(&wanted, 1, static_cast<int>(timeout.count())) > 0) return true;
  // A killed daemon that is stuck on a disk does not hang up.
  return os::is_peer_lingering(socket_.get()) && ::shutdown(socket_.get().get(), SHUT_RD) == 0;
}

std::optional<protocol::Reply> Connection::receive() {
  try {
    if (const auto message = protocol::receive_frame(socket_.get()))
      return protocol::decode_reply(*message);
    return std::nullopt;
  } catch (const std::system_error&) {
    return std::nullopt;
  }
}

void Connection::send_wake() {
  const os::Lock lock(mutex_);
  wake_daemon();
}

void Connection::try_to_send_wake() {
  if (!mutex_.try_lock()) return;
  const os::Lock lock(mutex_, std::adopt_lock);
  wake_daemon();
}

void Connection::wake_daemon() {
  if (!attached_) return;
  ::send(socket_.get().get(), protocol::kWakeFrame.data(), protocol::kWakeFrame.size(),
         MSG_DONTWAIT | MSG_NOSIGNAL);
}

void Connection::interrupt() {
  const os::Lock lock(mutex_);
  interrupted_ = true;
  ::shutdown(socket_.get().get(), SHUT_RDWR);
}

void Connection::hang_up() {
  const os::Lock lock(mutex_);
  if (std::exchange(attached_, false)) ::shutdown(socket_.get().get(), SHUT_RDWR);
}

void Connection::close() {
  const os::Lock lock(mutex_);
  attached_ = false;
  socket_.reset();
}

}  // namespace tfeventd::client
