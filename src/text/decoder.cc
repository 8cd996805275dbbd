#include "text/decoder.h"

#include <rapidjson/encodedstream.h>

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

namespace tfeventd::text {

// NOLINTBEGIN(readability-identifier-naming): RapidJSON calls these.

// What RapidJSON converts from and to.
struct Decoder::Stream {
  using Ch = unsigned;

  // Beyond the end it gives zeros, and goes on counting.
  struct Bytes {
    using Ch = uint8_t;

    Ch Take() { return taken++ < all.size() ? static_cast<Ch>(all[taken - 1]) : 0; }
    const char* Peek4() const { return all.data(); }

    std::string_view all;
    size_t taken = 0;
  };

  explicit Stream(std::string_view head) : bytes{head}, units(bytes) {}

  rapidjson::UTFType GetType() const { return units.GetType(); }
  void Put(char byte) { text += byte; }

  // units.Take() returns the unit before the one that it reads, which would hold back a line's end.
  // For the same reason, a bad character reaches no further than the next ASCII one.
  unsigned Take() {
    if (!character.empty() && character.back() < 0x80) return 0;
    units.Take();
    return character.emplace_back(units.Peek());
  }

  Bytes bytes;
  rapidjson::AutoUTFInputStream<unsigned, Bytes> units;
  std::vector<unsigned> character;  // Its units so far.
  std::string text;
};

// NOLINTEND(readability-identifier-naming)

Decoder::Decoder() = default;
Decoder::~Decoder() = default;

std::string Decoder::decode(std::string_view piece, bool last) {
  using Transcoder = rapidjson::Transcoder<rapidjson::AutoUTF<unsigned>, rapidjson::UTF8<>>;
  if (!stream_) {
    std::string head(piece.substr(0, kHeadBytes));
    head.resize(kHeadBytes, '\n');
    stream_ = std::make_unique<Stream>(head);
  }
  Stream& stream = *stream_;
  if (stream.GetType() == rapidjson::kUTF8) return std::string(piece);
  stream.bytes = {waiting_ += piece};
  size_t done = 0;
  for (; done < waiting_.size(); done = stream.bytes.taken) {
    const size_t before = stream.text.size();
    stream.character.clear();
    const bool is_good = Transcoder::Transcode(stream, stream);
    if (stream.bytes.taken > waiting_.size()) {
      stream.text.resize(before);
      if (!last) break;
      stream.text += '\xFF';  // Never part of UTF-8.
    } else if (!is_good) {
      for (const unsigned unit : stream.character)
        stream.Put(static_cast<char>(std::min(unit, 0xFFU)));
    }
  }
  waiting_.erase(0, done);
  return std::exchange(stream.text, {});
}

}  // namespace tfeventd::text
