#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <stdexcept>
#include <string_view>
#include <vector>

namespace tfeventd::store {

using PieceSink = std::function<void(std::string_view)>;

// Bytes that were checked and then let go, since their client still has them. They are fetched
// again a piece at a time, so a write that hangs holds on to one piece and no more. The client
// could change them meanwhile, so each piece is compared with a fingerprint.
class Borrowed {
 public:
  using Source = std::function<void(uint64_t offset, std::span<char>)>;

  struct Changed : std::runtime_error {
    Changed() : std::runtime_error("a frame in the ring changed after it was published") {}
  };

  Borrowed(std::string_view checked, size_t piece_bytes, Source source);

  uint64_t size() const { return size_; }

  // Throws Changed in place of handing on a piece that differs.
  void for_each_piece(const PieceSink& sink) const;

 private:
  uint64_t size_;
  size_t piece_bytes_;
  Source source_;
  uint64_t key_;
  std::vector<uint64_t> fingerprints_;
};

}  // namespace tfeventd::store
