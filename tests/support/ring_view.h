#pragma once

#include <fcntl.h>

#include <filesystem>
#include <stdexcept>
#include <string>

#include "os/mapping.h"
#include "queue/ring_layout.h"

namespace tfeventd::test {

// The header of the one ring of a process that the test has started, or of the test itself.
class RingView {
 public:
  explicit RingView(pid_t pid) : file_(open(pid)), memory_(file_, sizeof(queue::RingHeader)) {}

  queue::RingHeader& header() const {
    return *reinterpret_cast<queue::RingHeader*>(memory_.data());
  }
  queue::Note& note() const { return header().notes[header().current_note % 2]; }

  // Overwrites some bytes of the first segment.
  void scribble(uint64_t offset, std::string_view bytes) const {
    const auto at = static_cast<off_t>(header().shape.segments_at() + offset);
    if (::pwrite(file_.get(), bytes.data(), bytes.size(), at) != std::ssize(bytes)) os::fail();
  }

 private:
  static os::Fd open(pid_t pid) {
    namespace fs = std::filesystem;
    for (const auto& entry : fs::directory_iterator("/proc/" + std::to_string(pid) + "/fd")) {
      std::error_code closed;
      if (fs::read_symlink(entry, closed).native().find("tfeventd-ring") != std::string::npos) {
        return os::Fd(::open(entry.path().c_str(), O_RDWR | O_CLOEXEC));
      }
    }
    throw std::runtime_error("process " + std::to_string(pid) + " has no ring");
  }

  os::Fd file_;
  os::Mapping memory_;
};

}  // namespace tfeventd::test
