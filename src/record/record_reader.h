#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "record/crc32c.h"
#include "record/record.h"

namespace tfeventd::record {

// Fills the start of the span and returns how much it filled; 0 at the end. May throw.
using Source = std::function<size_t(std::span<char>)>;

// The same from an offset in the source's input, which it does not move. It fills all that it can.
using Peek = std::function<size_t(uint64_t offset, std::span<char>)>;

// Reads a file. Throws std::system_error, which names the path, now or on a later read.
Source file_source(const std::filesystem::path& path);

// Reads `bytes`, which must outlive the source.
Source memory_source(std::string_view bytes);

inline constexpr std::string_view kNoMemoryForRecord = "a record is too large for the free memory";

struct Item {
  enum class Kind {
    kRecord,
    kEnd,       // Nothing is left.
    kTornTail,  // The input ends inside a record, as after a crash or while it is being written.
    kCorrupt,   // Bytes that are no record. The next item is the next good record, if there is one.
    kTooLarge,  // A good record for which there is no memory.
  };
  Kind kind = Kind::kEnd;
  uint64_t offset = 0;       // Where the item starts in the input.
  uint64_t size = 0;         // How much of the input it covers.
  std::string_view payload;  // Of a record; valid until the next call.
  std::string_view damage;   // Of corruption: what is wrong, in words.
};

// Splits a stream into records and the damage between them, in time that is in proportion to the
// stream. With `peek`, memory follows the largest good record; without, the largest claim that the
// input has the bytes for. For one thread at a time.
class RecordReader {
 public:
  explicit RecordReader(Source source, Peek peek = {});

  Item next();

  // The payload of the next item if that is a short good record that has been read already, as
  // nearly all of a log of scalars are. Else it is empty, and next() has to be asked. This spares a
  // reading a sixth of its instructions.
  std::string_view next_if_plain() {
    if (end_ - begin_ < short_crcs_.size() + kOverheadBytes) return {};
    const char* const header = &buffer_[begin_];
    const uint64_t length = length_at(header);
    if (length == 0 || length >= short_crcs_.size() ||
        crc_at(header + sizeof length) != short_crcs_[length]) {
      return {};
    }
    const std::string_view payload(header + kHeaderBytes, length);
    if (crc_at(header + kHeaderBytes + length) != mask(crc32c(payload))) return {};
    advance(length + kOverheadBytes);
    return payload;
  }

 private:
  enum class Check { kGood, kShort, kBadLength, kBadPayload, kGoodButTooLarge, kNoMemory };

  Item after_failure(Check first);
  bool find_header();
  Check check_record();
  Check check_payload(uint64_t length);
  Check check_unread_payload(uint64_t length) const;
  bool has(uint64_t bytes) { return end_ - begin_ >= bytes || fill(bytes); }
  bool fill(uint64_t bytes);
  void advance(size_t bytes) {
    begin_ += bytes;
    offset_ += bytes;
  }

  Source source_;
  Peek peek_;
  std::span<const uint32_t, 256> short_crcs_;  // Of the lengths.
  std::vector<char> buffer_;
  size_t begin_ = 0;  // buffer_[begin_, end_) is unread and starts at offset_ in the input.
  size_t end_ = 0;
  uint64_t offset_ = 0;
  bool exhausted_ = false;
  // The bytes that were checked in vain, by the number of bits in the length that claimed them.
  std::array<uint64_t, 33> wasted_{};
};

}  // namespace tfeventd::record
