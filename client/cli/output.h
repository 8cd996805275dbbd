#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>
#include <utility>

namespace tfeventd::cli {

// Gathers bytes for a function, or a descriptor that it does not own. A failed write throws
// std::system_error.
class Output {
 public:
  using Write = std::function<void(std::string_view)>;

  Output(int fd, std::string name);
  explicit Output(Write write) : write_(std::move(write)) {}

  // Another for the same place, which gathers more, and calls `await_turn` before each write.
  Output behind(std::function<void()> await_turn) const {
    Output other(write_);
    other.await_turn_ = std::move(await_turn);
    other.write_bytes_ = 4 << 20;
    other.buffer_.reserve(other.write_bytes_ + kUsualWriteBytes);
    return other;
  }

  // Where to append. What is there may be written first.
  std::string& buffer() {
    if (buffer_.size() >= write_bytes_) flush();
    return buffer_;
  }

  void flush();

 private:
  static constexpr size_t kUsualWriteBytes = 64 << 10;

  Write write_;
  std::string buffer_;
  size_t write_bytes_ = kUsualWriteBytes;
  std::function<void()> await_turn_;
};

bool prints_to_terminal();

// Writes all of `text` to the standard output now.
void print(const std::string& text);

}  // namespace tfeventd::cli
