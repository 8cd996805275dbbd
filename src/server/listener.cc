#include "server/listener.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <system_error>
#include <tuple>

#include "os/error.h"
#include "os/process.h"
#include "protocol/socket.h"
#include "store/disk/folder_walk.h"
#include "text/quote.h"

namespace tfeventd::server {
namespace {

std::runtime_error already_running(const std::filesystem::path& path) {
  return std::runtime_error("another daemon is already running on " + text::quote(path.native()) +
                            ": stop it, or choose another socket with --socket");
}

pid_t holder_of(const os::Fd& lock) {
  pid_t holder = 0;
  return ::pread(lock.get(), &holder, sizeof holder, 0) == sizeof holder ? holder : 0;
}

bool remove_name(const std::filesystem::path& path) {
  return ::unlink(path.c_str()) == 0 || errno == ENOENT;
}

}  // namespace

Listener::Listener(const Settings& settings, os::Fd passed)
    : path_(settings.socket), lock_path_(path_.native() + ".lock"), socket_(std::move(passed)) {
  if (socket_) {
    ::fcntl(socket_.get(), F_SETFL, O_NONBLOCK);
    return;
  }
  const mode_t mode = settings.socket_mode.value_or(0666 & ~settings.umask);
  try {
    const sockaddr_un address = protocol::socket_address(path_.native());
    store::walk_to({std::filesystem::absolute(path_).parent_path(), "", settings.umask}, true);
    take_lock();
    remove_stale_socket();
    socket_.reset(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    if (!socket_ ||
        ::bind(socket_.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 ||
        ::chmod(path_.c_str(), mode) != 0 || ::listen(socket_.get(), SOMAXCONN) != 0) {
      os::fail();
    }
  } catch (const std::runtime_error& error) {
    if (lock_) ::unlink(lock_path_.c_str());
    if (dynamic_cast<const std::system_error*>(&error) == nullptr) throw;
    throw std::runtime_error("cannot listen on " + text::quote(path_.native()) + ": " +
                             error.what() + "; choose another socket with --socket");
  }
}

Listener::~Listener() {
  withdraw();
}

bool Listener::withdraw() {
  if (!lock_) return false;
  // If the folder was cleaned out, the names may be another daemon's by now.
  struct stat held{};
  if (::fstat(lock_.get(), &held) == 0 && held.st_nlink > 0) {
    ::unlink(path_.c_str());
    ::unlink(lock_path_.c_str());
  }
  lock_.reset();
  return true;
}

void Listener::take_lock() {
  while (!lock_) {
    os::Fd file(::open(lock_path_.c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600));
    if (!file) os::fail();
    // Where the file system has no locks, bind() still lets only one daemon have the socket.
    const bool is_held = ::flock(file.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    if (is_held && !os::is_lingering(holder_of(file))) throw already_running(path_);
    // Its last holder may have removed it since we opened it.
    struct stat held{};
    if (::fstat(file.get(), &held) != 0) os::fail();
    if (held.st_nlink == 0) continue;
    if (!is_held) {
      lock_ = std::move(file);
    } else if (!remove_name(path_) || !remove_name(lock_path_)) {
      os::fail();
    }
  }
  const pid_t self = ::getpid();
  std::ignore = ::pwrite(lock_.get(), &self, sizeof self, 0);  // A full disk stops no start.
}

void Listener::remove_stale_socket() const {
  struct stat found{};
  if (::lstat(path_.c_str(), &found) != 0) return;
  if (!S_ISSOCK(found.st_mode)) {
    throw std::runtime_error(
        text::quote(path_.native()) +
        " exists and is no socket: remove it, or choose another with --socket");
  }
  try {
    protocol::connect(protocol::make_socket(), path_.native(), std::chrono::milliseconds(100));
  } catch (const std::system_error& error) {
    if (error.code() == std::errc::connection_refused) {
      if (::unlink(path_.c_str()) != 0) os::fail();
      return;
    }
    if (error.code() != std::errc::timed_out) throw;
  }
  throw already_running(path_);
}

}  // namespace tfeventd::server
