#include "writer/streamed_record.h"

#include "queue/consumer.h"
#include "record/crc32c.h"

namespace tfeventd::writer {
namespace {

using record::Bytes;

std::string bytes_of(auto number) {
  return {reinterpret_cast<const char*>(&number), sizeof number};
}

void write(const std::string& start, const Bytes& rest, const std::function<bool(Bytes)>& passes,
           const Bytes::Sink& sink) try {
  const std::string length = bytes_of(uint64_t{start.size() + rest.size()});
  sink(length + bytes_of(record::mask(record::crc32c(length))) + start);

  // Each byte is read once, so what is checked is what is written. The check never goes back.
  uint32_t crc = record::crc32c(start);
  Bytes unwritten = rest;
  std::string_view piece;
  const Bytes::Fetch write_through = [&](uint64_t position) {
    while (rest.size() - unwritten.size() <= position) {
      piece = unwritten.front();
      unwritten.take(piece.size());
      crc = record::crc32c(piece, crc);
      sink(piece);
    }
    return piece.substr(piece.size() - (rest.size() - unwritten.size() - position));
  };
  if (!passes(Bytes(&write_through, rest.size()))) throw store::Stream::Changed();
  if (unwritten.size() > 0) write_through(rest.size() - 1);
  sink(bytes_of(record::mask(crc)));
} catch (const queue::RingViolation&) {
  throw store::Stream::Changed();
}

}  // namespace

store::Records streamed_record(const std::string& start, const Bytes& rest,
                               const std::function<bool(Bytes)>& passes) {
  const uint64_t size = start.size() + rest.size() + record::kOverheadBytes;
  return store::Records(store::Stream{size, std::bind_front(write, start, rest, passes)});
}

}  // namespace tfeventd::writer
