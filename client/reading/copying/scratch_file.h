#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "os/fd.h"

namespace tfeventd::reading {

// Bytes that are added and read again: in memory while they are few, and else in a file without a
// name under TMPDIR. Failures throw std::system_error.
class ScratchFile {
 public:
  uint64_t size() const { return written_ + waiting_.size(); }

  void append(std::string_view bytes);
  void read(uint64_t offset, std::span<char> into);

 private:
  void flush();

  os::Fd fd_;
  uint64_t written_ = 0;
  std::string waiting_;
};

}  // namespace tfeventd::reading
