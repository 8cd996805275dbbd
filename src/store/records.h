#pragma once

#include <memory>
#include <stdexcept>

#include "os/memory.h"
#include "record/bytes.h"
#include "record/record.h"

namespace tfeventd::store {

using record::Bytes;

class Job;

// Is told of each write: before it, where its `bytes` go, and after it, with 0 bytes, how many
// events arrived, before anything else can be written there. That is enough for the next daemon to
// find out what this one got done.
using TakeNote = std::function<void(const std::string& file, uint64_t offset, uint64_t bytes,
                                    uint64_t events_arrived)>;

// One record that is not in memory, and is handed over a piece at a time, as often as it is asked.
struct Stream {
  // Thrown in place of the last piece, so what was written of the record stays torn.
  struct Changed : std::runtime_error {
    Changed() : std::runtime_error("a frame in the ring changed after it was published") {}
  };

  uint64_t size = 0;
  std::function<void(const Bytes::Sink&)> for_each_piece;
};

// A run's events from one batch, laid out as they will be in the file. They are added, and then
// handed to a Slice.
class Records {
 public:
  Records() = default;

  // The one `event` that lies in `buffer`, without a copy. There must be room
  // around it for a record's header and footer.
  Records(os::Buffer buffer, size_t capacity, std::string_view event);

  explicit Records(Stream record)
      : stream_(std::make_unique<Stream>(std::move(record))), count_(1) {}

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

  std::span<char> bytes() const { return {buffer_.get() + begin_, end_ - begin_}; }
  const Stream* stream() const { return stream_.get(); }
  uint64_t count() const { return count_; }
  size_t memory_bytes() const { return capacity_; }

 private:
  os::Buffer buffer_;
  std::unique_ptr<Stream> stream_;
  size_t capacity_ = 0;
  size_t begin_ = 0;
  size_t end_ = 0;
  uint64_t count_ = 0;
};

// Consecutive whole records, with a share in the memory that holds them.
struct Slice {
  Slice() = default;
  // Fills in their checksums.
  explicit Slice(Records records);

  // The most records from the start that stay within both limits.
  Slice front(uint64_t max_bytes, uint64_t max_count = UINT64_MAX) const;
  void drop_front(const Slice& front);

  uint64_t events() const { return is_end_mark ? 0 : count; }

  // As they will be in the file.
  uint64_t size() const;
  void for_each_piece(const Bytes::Sink& sink) const;

  std::shared_ptr<const Records> owner;
  std::string_view bytes;  // Empty if the record is a stream.
  uint64_t count = 0;
  std::shared_ptr<Job> job;  // Of a copy that is kept to write again.
  bool is_end_mark = false;  // So it is none of the job's events, and is not counted.
};

}  // namespace tfeventd::store
