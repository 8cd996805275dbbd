#include "record/record.h"

#include "record/crc32c.h"

namespace tfeventd::record {

void seal(std::span<char> records) {
  char* const end = records.data() + records.size();
  for (char* at = records.data(); at != end;) {
    const uint64_t length = length_at(at);
    const uint32_t length_crc = mask(crc32c({at, sizeof length}));
    const uint32_t payload_crc = mask(crc32c({at + kHeaderBytes, length}));
    std::memcpy(at + sizeof length, &length_crc, sizeof length_crc);
    std::memcpy(at + kHeaderBytes + length, &payload_crc, sizeof payload_crc);
    at += length + kOverheadBytes;
  }
}

void append(std::string& out, std::string_view payload) {
  const size_t start = out.size();
  const uint64_t length = payload.size();
  out.append(kHeaderBytes, '\0').append(payload).append(kFooterBytes, '\0');
  std::memcpy(out.data() + start, &length, sizeof length);
  seal(std::span(out).subspan(start));
}

}  // namespace tfeventd::record
