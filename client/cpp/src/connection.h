#pragma once

#include <tfeventd/error.h>

#include <chrono>
#include <optional>
#include <string>

#include "os/guarded_fd.h"
#include "os/mutex.h"
#include "protocol/replies.h"

namespace tfeventd::client {

// Which daemon to talk to.
struct Endpoint {
  std::string socket;
  bool is_private = false;  // The client starts it if it is not there.
};

// The daemon ended the connection during the handshake.
struct HungUp : Error {
  explicit HungUp(const Error& error) : Error(error) {}
};

// The socket to a daemon, and the handshake on it. Failures throw Error. One thread at a time makes
// connections and receives; the marked calls are for any thread.
class Connection {
 public:
  explicit Connection(Endpoint endpoint) : endpoint_(std::move(endpoint)) {}

  const Endpoint& endpoint() const { return endpoint_; }

  // Connects anew and says hello. The daemon refuses while it reads the ring `after_ring`.
  protocol::Welcome greet(std::chrono::milliseconds timeout, uint64_t after_ring = 0);

  // Hands over the ring. Returns how many of its frames the daemon will not read.
  uint64_t attach(const os::Fd& ring);

  // Whether receive() has something to return before `timeout` is over.
  bool wait(std::chrono::milliseconds timeout) const;

  // Nothing if the daemon has hung up.
  std::optional<protocol::Reply> receive();

  // Any thread. Never waits, and never fails: a daemon that misses it has been woken already.
  void send_wake();

  // The same for a signal handler. It does nothing while the mutex is held.
  void try_to_send_wake();

  // Any thread. Ends this connection and every later one.
  void interrupt();

  // Any thread. Ends this connection, once the ring is attached.
  void hang_up();

  void close();

  // They hold the mutex across fork(), so that the child finds the socket, whatever was going on.
  void before_fork() TFEVENTD_LOCKING(no_thread_safety_analysis) { mutex_.lock(); }
  void after_fork(bool in_child) TFEVENTD_LOCKING(no_thread_safety_analysis) {
    // At once: while a child holds the socket, the daemon cannot see the parent die.
    if (in_child) socket_.reset();
    mutex_.unlock();
  }

 private:
  void wake_daemon() REQUIRES(mutex_);
  void connect(const std::string& path, std::chrono::milliseconds timeout);
  protocol::Reply exchange(std::string_view frame, int descriptor);

  const Endpoint endpoint_;
  os::Mutex mutex_;       // After the link's.
  os::GuardedFd socket_;  // Changed with the mutex, by the one thread that may use it without.
  bool attached_ GUARDED_BY(mutex_) = false;
  bool interrupted_ GUARDED_BY(mutex_) = false;
};

}  // namespace tfeventd::client
