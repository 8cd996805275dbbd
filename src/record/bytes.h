#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>

namespace tfeventd::record {

// A view of bytes that lie in memory or, if there are too many for that, are fetched a piece at a
// time. Someone else may change the second kind, so two readings of it can differ.
class Bytes {
 public:
  // Gives one byte or more from a position on. They stay valid until its next call.
  using Fetch = std::function<std::string_view(uint64_t position)>;
  using Sink = std::function<void(std::string_view)>;

  Bytes() = default;
  explicit Bytes(std::string_view memory) : memory_(memory.data()), size_(memory.size()) {}
  // `fetch` must outlive the view.
  Bytes(const Fetch* fetch, uint64_t size) : fetch_(fetch), size_(size) {}

  uint64_t size() const { return size_; }
  bool in_memory() const { return fetch_ == nullptr; }

  // The first piece, which is all of them if they are in memory.
  std::string_view front() const {
    if (in_memory()) return {memory_ + position_, size_};
    return size_ == 0 ? "" : (*fetch_)(position_).substr(0, size_);
  }

  // Moves past the first `count`, which must be there, and returns those.
  Bytes take(uint64_t count) {
    Bytes first = *this;
    first.size_ = count;
    position_ += count;
    size_ -= count;
    return first;
  }

  void for_each_piece(const auto& sink) const {
    for (Bytes rest = *this; rest.size_ > 0;) {
      const std::string_view piece = rest.front();
      rest.take(piece.size());
      sink(piece);
    }
  }

  std::string gather() const {
    std::string all;
    for_each_piece([&](std::string_view piece) { all += piece; });
    return all;
  }

  template <typename Number>
  Number take_number() {
    Number number{};
    char* at = reinterpret_cast<char*>(&number);
    take(sizeof number).for_each_piece([&](auto piece) { at += piece.copy(at, piece.size()); });
    return number;
  }

 private:
  const char* memory_ = nullptr;
  const Fetch* fetch_ = nullptr;
  uint64_t position_ = 0;
  uint64_t size_ = 0;
};

// Fetches into `buffer`, and only what that does not hold already. `read` gets a position and the
// buffer, and returns how much of it, at least one byte, it has filled.
Bytes::Fetch fetch_into(std::span<char> buffer, auto read) {
  return [=, start = uint64_t{0}, filled = size_t{0}](uint64_t position) mutable {
    if (position - start >= filled) {
      start = position;
      filled = 0;  // In case the read throws.
      filled = read(position, buffer);
    }
    return std::string_view(buffer.data(), filled).substr(position - start);
  };
}

}  // namespace tfeventd::record
