#pragma once

#include <cstdint>
#include <cstring>
#include <memory>
#include <string_view>
#include <utility>

#include "record/record.h"
#include "store/borrowed.h"

namespace tfeventd::store {

// Memory that is not cleared, so its pages cost nothing until they are filled.
using Buffer = std::unique_ptr<char[]>;

inline Buffer make_buffer(size_t bytes) {
  return std::make_unique_for_overwrite<char[]>(bytes);
}

// A run's events from one batch, laid out as they will be in the file. The socket thread adds them,
// then a writer thread seals them, and from then on they are only read.
class Records {
 public:
  Records() = default;

  // The one `event` that lies in `buffer`, without a copy. There must be room around it for a
  // record's header and footer.
  Records(Buffer buffer, size_t capacity, std::string_view event);

  // Adds the event that is `start` followed by `rest`.
  void add(std::string_view start, std::string_view rest = {}) {
    const uint64_t length = start.size() + rest.size();
    if (end_ + length + record::kOverheadBytes > capacity_) grow(length + record::kOverheadBytes);
    char* at = buffer_.get() + end_;
    std::memcpy(at, &length, sizeof length);
    start.copy(at + record::kHeaderBytes, start.size());
    rest.copy(at + record::kHeaderBytes + start.size(), rest.size());
    end_ += length + record::kOverheadBytes;
    ++count_;
  }

  // Makes room for `bytes` more.
  void grow(size_t bytes);

  // Fills in the checksums, unless that is done. Nothing may be added afterwards.
  void seal() {
    if (!std::exchange(sealed_, true)) record::seal({buffer_.get() + begin_, end_ - begin_});
  }

  // For a single record: seals it, and frees the last `bytes` of its event, which `source` has.
  void let_go(size_t bytes, size_t piece_bytes, Borrowed::Source source);

  // What is in memory. Borrowed bytes belong before the footer.
  std::string_view bytes() const { return {buffer_.get() + begin_, end_ - begin_}; }
  const Borrowed* borrowed() const { return borrowed_.get(); }
  uint64_t count() const { return count_; }
  size_t memory_bytes() const { return capacity_; }

 private:
  Buffer buffer_;
  std::unique_ptr<Borrowed> borrowed_;
  size_t capacity_ = 0;
  size_t begin_ = 0;
  size_t end_ = 0;
  uint64_t count_ = 0;
  bool sealed_ = false;
};

// Consecutive whole records, with a share in the memory that holds them.
struct Slice {
  Slice() = default;
  explicit Slice(std::shared_ptr<const Records> records)
      : owner(std::move(records)), bytes(owner->bytes()), count(owner->count()) {}

  // The most records from the start that stay within both limits.
  Slice front(uint64_t max_bytes, uint64_t max_count = UINT64_MAX) const;
  void drop_front(const Slice& front);

  // As they will be in the file.
  uint64_t size() const;
  void for_each_piece(const PieceSink& sink) const;

  std::shared_ptr<const Records> owner;
  std::string_view bytes;  // Those in memory.
  uint64_t count = 0;
};

}  // namespace tfeventd::store
