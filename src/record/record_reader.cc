#include "record/record_reader.h"

#include <algorithm>
#include <bit>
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

constexpr uint64_t kCheckBeforeHoldingBytes = 16 << 20;

uint32_t crc_of_length(uint64_t length) {
  return mask(crc32c({reinterpret_cast<const char*>(&length), sizeof length}));
}

const std::array<uint32_t, 256>& crcs_of_short_lengths() {
  static const auto kCrcs = [] {
    std::array<uint32_t, 256> crcs{};
    for (size_t length = 0; length < crcs.size(); ++length) crcs[length] = crc_of_length(length);
    return crcs;
  }();
  return kCrcs;
}

bool is_header(const char* bytes) {
  const uint64_t length = length_at(bytes);
  const uint32_t stored = crc_at(bytes + sizeof length);
  if (length < crcs_of_short_lengths().size()) return stored == crcs_of_short_lengths()[length];
  return length <= kMaxPayloadBytes && stored == crc_of_length(length);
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

RecordReader::RecordReader(Source source, Peek peek)
    : source_(std::move(source)), peek_(std::move(peek)), short_crcs_(crcs_of_short_lengths()) {}

Item RecordReader::next() {
  const uint64_t start = offset_;
  if (!has(1)) return {.kind = Item::Kind::kEnd, .offset = start};
  if (const Check check = check_record(); check != Check::kGood) return after_failure(check);
  const uint64_t length = length_at(&buffer_[begin_]);
  const std::string_view payload(&buffer_[begin_ + kHeaderBytes], length);
  advance(length + kOverheadBytes);
  return {Item::Kind::kRecord, start, offset_ - start, payload};
}

Item RecordReader::after_failure(Check first) {
  const uint64_t start = offset_;
  if (first == Check::kGoodButTooLarge) {
    const uint64_t end = start + length_at(&buffer_[begin_]) + kOverheadBytes;
    while (offset_ < end && has(1)) advance(std::min<uint64_t>(end - offset_, end_ - begin_));
    return {Item::Kind::kTooLarge, start, offset_ - start, {}, kNoMemoryForRecord};
  }

  // Even a length with a good CRC does not tell where the next record is: a writer may have
  // appended after a torn one. So every offset is tried.
  bool found = false;
  while (!found && find_header()) {
    const Check check = check_record();
    found = check == Check::kGood || check == Check::kGoodButTooLarge;
  }
  if (first == Check::kShort && !found) return {Item::Kind::kTornTail, start, offset_ - start};
  const char* damage = first == Check::kBadLength    ? "a record's length fails its checksum"
                       : first == Check::kBadPayload ? "a record's data fails its checksum"
                       : first == Check::kNoMemory ? "a record claims more than there is memory for"
                                                   : "a record is cut short";
  return {Item::Kind::kCorrupt, start, offset_ - start, {}, damage};
}

// Goes on by one byte or more, or else to the end.
bool RecordReader::find_header() {
  for (advance(1); has(kHeaderBytes);) {
    const char* const first = &buffer_[begin_];
    const size_t places = end_ - begin_ - kHeaderBytes + 1;
    size_t place = 0;
    while (place < places && !is_header(first + place)) {
      // A hole can be large, and no header is all zeros.
      static constexpr std::array<char, 64> kZeros{};
      const bool is_hole = place + kZeros.size() < places &&
                           std::memcmp(first + place, kZeros.data(), kZeros.size()) == 0;
      place += is_hole ? kZeros.size() - kHeaderBytes + 1 : 1;
    }
    advance(place);
    if (place < places) return true;
  }
  advance(end_ - begin_);
  return false;
}

// Headers whose claims overlap would make the same bytes be checked over and over. So there is an
// allowance for that, which real damage never uses up, since torn records are few. Each size has
// its own, so that false claims of one size hide no record of another.
RecordReader::Check RecordReader::check_record() {
  constexpr uint64_t kAllowedPasses = 16;
  if (!has(kHeaderBytes)) return Check::kShort;
  if (!is_header(&buffer_[begin_])) return Check::kBadLength;
  const uint64_t length = length_at(&buffer_[begin_]);
  uint64_t& wasted = wasted_[std::bit_width(length)];
  if (wasted > kAllowedPasses * (offset_ + length)) return Check::kBadPayload;
  const Check check = check_payload(length);
  if (check == Check::kBadPayload || check == Check::kNoMemory) wasted += length;
  return check;
}

RecordReader::Check RecordReader::check_payload(uint64_t length) {
  const bool checks_first = peek_ && length > kCheckBeforeHoldingBytes;
  if (const Check check = checks_first ? check_unread_payload(length) : Check::kGood;
      check != Check::kGood) {
    return check;
  }
  try {
    if (checks_first) buffer_.reserve(length + kOverheadBytes + kFirstBufferBytes);
    if (!has(length + kOverheadBytes)) return Check::kShort;
  } catch (const std::bad_alloc&) {
    return checks_first ? Check::kGoodButTooLarge : Check::kNoMemory;
  }
  const char* const payload = &buffer_[begin_ + kHeaderBytes];
  return crc_at(payload + length) == mask(crc32c({payload, length})) ? Check::kGood
                                                                     : Check::kBadPayload;
}

RecordReader::Check RecordReader::check_unread_payload(uint64_t length) const {
  const uint64_t start = offset_ + kHeaderBytes;
  std::array<char, kFooterBytes> footer;
  if (peek_(start + length, footer) < footer.size()) return Check::kShort;
  std::vector<char> piece(kFirstBufferBytes);
  uint32_t crc = 0;
  for (uint64_t done = 0; done < length; done += piece.size()) {
    piece.resize(std::min<uint64_t>(piece.size(), length - done));
    crc = crc32c({piece.data(), peek_(start + done, piece)}, crc);
  }
  return crc_at(footer.data()) == mask(crc) ? Check::kGood : Check::kBadPayload;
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

}  // namespace tfeventd::record
