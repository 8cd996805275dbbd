#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "os/fd.h"
#include "reading/listener.h"
#include "record/record_reader.h"

namespace tfeventd::reading {

// Gives the good records of a file and reports everything else in it, with offsets. It reads no
// further than the file reached when it was listed, so that a growing file has an end. For one
// thread at a time.
class EventFile {
 public:
  // `file` and `listener` must outlive it.
  EventFile(const ListedFile& file, const Listener& listener, uint64_t start = 0);
  EventFile(EventFile&&) = delete;

  // Sets `record`, which is valid until the next call. False at the end.
  bool next(std::string_view& record) {
    record = reader_.next_if_plain();
    if (record.empty()) return next_of_any_kind(record);
    offset_ = done_;
    size_ = record.size() + record::kOverheadBytes;
    done_ += size_;
    return true;
  }

  // Reports the latest record.
  void reject(Damage::Kind kind, std::string_view cause) const;
  void reject_as_too_large() const { reject(Damage::Kind::kTooLarge, record::kNoMemoryForRecord); }

  // Where the latest record starts.
  uint64_t offset() const { return offset_; }

  // Where to go on once the file has grown: after all that was read, but before a torn tail.
  uint64_t done() const { return done_; }

 private:
  bool next_of_any_kind(std::string_view& record);
  size_t read(std::span<char> into);
  size_t peek(uint64_t offset, std::span<char> into) const;
  [[noreturn]] void cannot_read() const;

  const ListedFile& file_;
  const Listener& listener_;
  const uint64_t start_;
  os::Fd fd_;
  record::RecordReader reader_;
  uint64_t bytes_read_ = 0;
  uint64_t offset_ = 0;  // Of the latest item.
  uint64_t size_ = 0;
  uint64_t done_;
};

inline constexpr uint64_t kHeadBytes = 1024;

// Nothing unless the file starts with a small whole record, as a version record is. It reads little
// and reports nothing.
std::optional<std::string> first_record(const ListedFile& file);

}  // namespace tfeventd::reading
