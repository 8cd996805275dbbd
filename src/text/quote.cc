#include "text/quote.h"

#include "text/utf8.h"

namespace tfeventd::text {

std::string printable(std::string_view bytes) {
  std::string out;
  while (!bytes.empty()) {
    const size_t size = utf8_character_bytes(bytes);
    const auto lead = static_cast<uint8_t>(bytes[0]);
    const bool control =
        lead < 0x20 || lead == 0x7f ||
        (size == 2 && lead == 0xc2 && static_cast<uint8_t>(bytes[1]) < 0xa0);  // U+0080 to U+009F
    if (size == 0 || control) {
      constexpr std::string_view kDigits = "0123456789abcdef";
      out += {'\\', 'x', kDigits[lead >> 4], kDigits[lead & 15]};
      bytes.remove_prefix(1);
    } else {
      out += bytes.substr(0, size);
      bytes.remove_prefix(size);
    }
  }
  return out;
}

std::string quote(std::string_view bytes) {
  constexpr size_t kLongest = 300;
  return '"' + printable(bytes.substr(0, kLongest)) + (bytes.size() > kLongest ? "...\"" : "\"");
}

std::string bytes_in_words(uint64_t bytes) {
  const char* unit = " bytes";
  for (const char* larger : {" KiB", " MiB", " GiB"}) {
    if (bytes == 0 || bytes % 1024 != 0) break;
    bytes /= 1024;
    unit = larger;
  }
  return std::to_string(bytes) + unit;
}

}  // namespace tfeventd::text
