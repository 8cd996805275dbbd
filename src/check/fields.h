// Reads protobuf fields from bytes that need not be in memory all at once.
#pragma once

#include <optional>

#include "record/bytes.h"

namespace tfeventd::check {

using record::Bytes;

enum WireType : uint32_t { kVarint = 0, kFixed64 = 1, kBytes = 2, kFixed32 = 5 };

struct Field {
  uint32_t number = 0;
  WireType type = kVarint;
  uint64_t varint = 0;
  Bytes contents;  // Of the other types. They have not been read.
};

// Nothing if it passes the end, `most_bytes` or 64 bits.
inline std::optional<uint64_t> take_varint(Bytes& bytes, int most_bytes = 10) {
  uint64_t value = 0;
  for (int i = 0; i < most_bytes && bytes.size() > 0; ++i) {
    const auto byte = static_cast<uint8_t>(bytes.take(1).front()[0]);
    value |= uint64_t{byte & 0x7fU} << (7 * i);
    if (byte < 0x80) return i < 9 || byte <= 1 ? std::optional(value) : std::nullopt;
  }
  return std::nullopt;
}

// Nothing if the field is malformed or passes the message's end.
inline std::optional<Field> take_field(Bytes& message) {
  constexpr int kLongestKeyOrLength = 5;  // Some parsers take no longer ones.
  const uint64_t key = take_varint(message, kLongestKeyOrLength).value_or(0);
  if (key >> 32 != 0 || key >> 3 == 0) return std::nullopt;
  const auto number = static_cast<uint32_t>(key >> 3);
  const auto type = static_cast<WireType>(key & 7);
  std::optional<uint64_t> size;
  if (type == kFixed64 || type == kFixed32) size = type == kFixed64 ? 8 : 4;
  if (type == kBytes) size = take_varint(message, kLongestKeyOrLength);
  if (size && *size <= message.size()) return Field{number, type, 0, message.take(*size)};
  const auto value = type == kVarint ? take_varint(message) : std::nullopt;
  return value ? std::optional(Field{number, type, *value}) : std::nullopt;
}

}  // namespace tfeventd::check
