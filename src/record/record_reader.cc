#include "record/record_reader.h"

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>

#include "record/crc32c.h"
#include "record/record.h"

namespace tfeventd::record {
namespace {

constexpr size_t kFirstBufferBytes = 64 << 10;
constexpr uint64_t kMaxPayloadBytes = uint64_t{1} << 31;  // No protobuf message is longer.

bool crc_follows(const char* bytes, size_t size) {
  uint32_t stored = 0;
  std::memcpy(&stored, bytes + size, sizeof stored);
  return stored == mask(crc32c({bytes, size}));
}

}  // namespace

Source file_source(const std::filesystem::path& path) {
  const auto failure = [path] {
    return std::system_error(errno, std::generic_category(), "cannot read " + path.string());
  };
  std::FILE* opened = std::fopen(path.c_str(), "rbe");
  if (opened == nullptr) throw failure();
  const std::shared_ptr<std::FILE> file(opened, [](std::FILE* f) { std::fclose(f); });
  return [file, failure](std::span<char> into) {
    const size_t got = std::fread(into.data(), 1, into.size(), file.get());
    if (got == 0 && std::ferror(file.get()) != 0) throw failure();
    return got;
  };
}

Source memory_source(std::string_view bytes) {
  return [bytes](std::span<char> into) mutable {
    const size_t got = bytes.copy(into.data(), into.size());
    bytes.remove_prefix(got);
    return got;
  };
}

Item RecordReader::next() {
  const uint64_t start = offset_;
  if (!fill(1)) return {.kind = Item::Kind::kEnd, .offset = start};

  const Check first = check_record();
  if (first == Check::kGood) {
    const uint64_t length = length_at(&buffer_[begin_]);
    const std::string_view payload(&buffer_[begin_ + kHeaderBytes], length);
    advance(length + kOverheadBytes);
    return {Item::Kind::kRecord, start, offset_ - start, payload};
  }

  // Even a length with a good CRC does not tell where the next record is: a writer may have
  // appended after a torn one. So every offset is tried.
  bool found = false;
  while (!found && fill(1)) {
    advance(1);
    found = check_record() == Check::kGood;
  }
  if (first == Check::kShort && !found) return {Item::Kind::kTornTail, start, offset_ - start};
  const char* damage = first == Check::kBadLength    ? "a record's length fails its checksum"
                       : first == Check::kBadPayload ? "a record's data fails its checksum"
                                                     : "a record is cut short";
  return {Item::Kind::kCorrupt, start, offset_ - start, {}, damage};
}

RecordReader::Check RecordReader::check_record() {
  if (!fill(kHeaderBytes)) return Check::kShort;
  const uint64_t length = length_at(&buffer_[begin_]);
  if (length > kMaxPayloadBytes || !crc_follows(&buffer_[begin_], sizeof length)) {
    return Check::kBadLength;
  }
  if (!fill(length + kOverheadBytes)) return Check::kShort;
  return crc_follows(&buffer_[begin_ + kHeaderBytes], length) ? Check::kGood : Check::kBadPayload;
}

bool RecordReader::fill(uint64_t bytes) {
  while (end_ - begin_ < bytes && !exhausted_) {
    if (end_ == buffer_.size()) {
      if (begin_ > 0) std::memmove(buffer_.data(), buffer_.data() + begin_, end_ - begin_);
      end_ -= begin_;
      begin_ = 0;
      if (end_ >= buffer_.size() / 2) {
        const size_t wanted = std::min<uint64_t>(2 * buffer_.size(), bytes + kFirstBufferBytes);
        buffer_.resize(std::max({wanted, buffer_.size(), kFirstBufferBytes}));
      }
    }
    const size_t got = source_(std::span(buffer_).subspan(end_));
    end_ += got;
    exhausted_ = got == 0;
  }
  return end_ - begin_ >= bytes;
}

void RecordReader::advance(size_t bytes) {
  begin_ += bytes;
  offset_ += bytes;
}

}  // namespace tfeventd::record
