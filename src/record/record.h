// The framing of an event file, all little-endian:
//
//   u64 length | u32 masked CRC32C of the length | payload | u32 masked CRC32C of the payload
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <string_view>

namespace tfeventd::record {

static_assert(std::endian::native == std::endian::little);

inline constexpr size_t kHeaderBytes = 12;
inline constexpr size_t kFooterBytes = 4;
inline constexpr size_t kOverheadBytes = kHeaderBytes + kFooterBytes;

// The payload length that the record at `header` claims.
inline uint64_t length_at(const char* header) {
  uint64_t length = 0;
  std::memcpy(&length, header, sizeof length);
  return length;
}

inline uint32_t crc_at(const char* bytes) {
  uint32_t stored = 0;
  std::memcpy(&stored, bytes, sizeof stored);
  return stored;
}

// Fills in the CRCs of consecutive records whose lengths and payloads are in place.
void seal(std::span<char> records);

// Adds `payload` to `out` as one record.
void append(std::string& out, std::string_view payload);

}  // namespace tfeventd::record
