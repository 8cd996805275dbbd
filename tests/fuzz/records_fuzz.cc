// The record reader. The input's first byte says how finely the rest is split as it is read.

#include <algorithm>

#include "record/record.h"
#include "record/record_reader.h"
#include "target.h"

namespace tfeventd::fuzz {

std::vector<std::string> seeds() {
  std::string good = "\x07";
  for (const size_t size : {0, 1, 24, 300}) record::append(good, std::string(size, 'e'));
  std::string nested = "\x01";
  record::append(nested, good.substr(1));
  std::string long_one = "\xff";
  record::append(long_one, std::string(1 << 20, 'e'));
  return {good, nested, good + "damage" + good.substr(1), long_one.substr(0, 100)};
}

void run(std::string_view input) {
  using Kind = record::Item::Kind;
  if (input.empty()) return;
  const size_t piece = static_cast<uint8_t>(input[0]) + 1;
  input.remove_prefix(1);

  record::RecordReader whole(record::memory_source(input));
  record::RecordReader split([piece, source = record::memory_source(input)](std::span<char> into) {
    return source(into.first(std::min(piece, into.size())));
  });
  uint64_t covered = 0;
  for (bool ended = false; !ended;) {
    const record::Item item = whole.next();
    const record::Item same = split.next();
    require(item.kind == same.kind && item.offset == same.offset && item.size == same.size &&
                item.payload == same.payload,
            "splitting changes nothing");
    ended = item.kind == Kind::kEnd;
    require(ended || (item.offset == covered && item.size > 0), "each item follows the last");
    if (item.kind == Kind::kRecord) {
      std::string again;
      record::append(again, item.payload);
      require(again == input.substr(item.offset, item.size), "a record has the right checksums");
    }
    covered += item.size;
  }
  require(covered == input.size(), "every byte is accounted for");
}

}  // namespace tfeventd::fuzz
