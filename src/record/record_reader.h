#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <span>
#include <string_view>
#include <vector>

namespace tfeventd::record {

// Fills the start of the span and returns how much it filled; 0 at the end. May throw.
using Source = std::function<size_t(std::span<char>)>;

// Reads a file. Throws std::system_error, which names the path, now or on a later read.
Source file_source(const std::filesystem::path& path);

// Reads `bytes`, which must outlive the source.
Source memory_source(std::string_view bytes);

struct Item {
  enum class Kind {
    kRecord,
    kEnd,       // Nothing is left.
    kTornTail,  // The input ends inside a record, as after a crash or while it is being written.
    kCorrupt,   // Bytes that are no record. The next item is the next good record, if there is one.
  };
  Kind kind = Kind::kEnd;
  uint64_t offset = 0;       // Where the item starts in the input.
  uint64_t size = 0;         // How much of the input it covers.
  std::string_view payload;  // Of a record; valid until the next call.
  std::string_view damage;   // Of corruption: what is wrong, in words.
};

// Splits a stream into records and the damage between them. Memory follows the largest record that
// is really there, not what a length claims. For one thread at a time.
class RecordReader {
 public:
  explicit RecordReader(Source source) : source_(std::move(source)) {}

  Item next();

 private:
  enum class Check { kGood, kShort, kBadLength, kBadPayload };

  Check check_record();
  bool fill(uint64_t bytes);
  void advance(size_t bytes);

  Source source_;
  std::vector<char> buffer_;
  size_t begin_ = 0;  // buffer_[begin_, end_) is unread and starts at offset_ in the input.
  size_t end_ = 0;
  uint64_t offset_ = 0;
  bool exhausted_ = false;
};

}  // namespace tfeventd::record
