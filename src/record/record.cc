#include "record/record.h"

#include "record/crc32c.h"

namespace tfeventd::record {
namespace {

void seal_one(char* record, uint32_t payload_crc) {
  const uint32_t of_length = mask(crc32c({record, sizeof(uint64_t)}));
  const uint32_t of_payload = mask(payload_crc);
  std::memcpy(record + sizeof(uint64_t), &of_length, sizeof of_length);
  std::memcpy(record + kHeaderBytes + length_at(record), &of_payload, sizeof of_payload);
}

}  // namespace

void seal(std::span<char> records) {
  char* const end = records.data() + records.size();
  for (char* at = records.data(); at != end;) {
    const uint64_t length = length_at(at);
    seal_one(at, crc32c({at + kHeaderBytes, length}));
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
