#include "text/utf8.h"

#include <cstdint>
#include <cstring>

namespace tfeventd::text {
namespace {

bool is_ascii(std::string_view bytes) {
  uint64_t seen = 0;
  size_t at = 0;
  for (uint64_t word = 0; at + sizeof word <= bytes.size(); at += sizeof word) {
    std::memcpy(&word, bytes.data() + at, sizeof word);
    seen |= word;
  }
  for (; at < bytes.size(); ++at) seen |= static_cast<uint8_t>(bytes[at]);
  return (seen & 0x8080808080808080) == 0;
}

}  // namespace

size_t utf8_character_bytes(std::string_view bytes) {
  if (bytes.empty()) return 0;
  const auto lead = static_cast<uint8_t>(bytes[0]);
  if (lead < 0x80) return 1;
  if (lead < 0xc2 || lead > 0xf4) return 0;
  const size_t size = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
  if (bytes.size() < size) return 0;
  uint32_t point = lead & (0x7fU >> size);
  for (size_t i = 1; i < size; ++i) {
    const auto next = static_cast<uint8_t>(bytes[i]);
    if ((next & 0xc0) != 0x80) return 0;
    point = point << 6 | (next & 0x3fU);
  }
  const bool overlong = (size == 3 && point < 0x800) || (size == 4 && point < 0x10000);
  const bool surrogate = point >= 0xd800 && point <= 0xdfff;
  return overlong || surrogate || point > 0x10ffff ? 0 : size;
}

bool is_utf8(std::string_view bytes) {
  if (is_ascii(bytes)) return true;
  while (const size_t size = utf8_character_bytes(bytes)) bytes.remove_prefix(size);
  return bytes.empty();
}

}  // namespace tfeventd::text
