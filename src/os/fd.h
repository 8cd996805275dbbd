#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <utility>

#include "os/error.h"

namespace tfeventd::os {

// Owns one descriptor.
class Fd {
 public:
  Fd() = default;
  explicit Fd(int fd) : fd_(fd) {}
  Fd(Fd&& other) noexcept : fd_(other.release()) {}
  Fd& operator=(Fd&& other) noexcept {
    reset(other.release());
    return *this;
  }
  ~Fd() { reset(); }

  int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }
  int release() { return std::exchange(fd_, -1); }
  void reset(int fd = -1) {
    if (fd_ >= 0) ::close(fd_);
    fd_ = fd;
  }

 private:
  int fd_ = -1;
};

// The same file under a number above 2. In a job that was started with a standard descriptor
// closed, what it prints would otherwise go into our socket or over our ring.
inline Fd above_standard(Fd file) {
  if (file.get() > STDERR_FILENO) return file;
  Fd moved(::fcntl(file.get(), F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
  if (!moved) fail("fcntl");
  return moved;
}

}  // namespace tfeventd::os
