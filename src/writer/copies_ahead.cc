#include "writer/copies_ahead.h"

#include "protocol/fields.h"
#include "record/crc32c.h"
#include "writer/request.h"

namespace tfeventd::writer {
namespace {

using protocol::kLengthBytes;

constexpr uint64_t kWorthAThread = 512 << 10;

// With one, the writer waits whenever that thread has had to share a processor. More gain nothing.
constexpr size_t kMostFrames = 2;

Copy fill(const queue::Consumer& ring, uint64_t position, Copy copy) {
  ring.read(position, copy.frames());
  const std::span message = copy.frames().subspan(kLengthBytes);
  try {
    const Request request = read_request(Bytes({message.data(), message.size()}));
    if (request.kind != protocol::request::kEvent) return copy;  // No other is framed in place.
    copy.summed = request.body.front();
    copy.crc = record::crc32c(copy.summed);
  } catch (const Refused&) {  // NOLINT(bugprone-empty-catch): it is refused in its turn.
  }
  return copy;
}

}  // namespace

void CopiesAhead::start(uint64_t position, uint64_t end) try {
  if (!started_.empty()) position = started_.back().end;
  while (started_.size() < kMostFrames && position + kWorthAThread <= end) {
    std::array<char, kLengthBytes> length{};
    ring_.read(position, length);
    const uint64_t bytes = *protocol::frame_bytes({length.data(), length.size()});
    if (bytes < kWorthAThread || bytes > end - position || !budget_.has_room(4 * bytes)) return;
    // Where no thread can be made, this throws, and the writer does the copying.
    auto copy =
        std::async(std::launch::async, fill, std::cref(ring_), position, Copy({budget_, bytes}));
    started_.push_back({position, position + bytes, std::move(copy)});
    position += bytes;
  }
} catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the writer meets it in its turn.
}

std::optional<Copy> CopiesAhead::take(uint64_t position) {
  // A client that changes a published length leads the writer elsewhere.
  if (!started_.empty() && started_.front().position != position) clear();
  if (started_.empty()) return std::nullopt;
  std::future<Copy> first = std::move(started_.front().copy);
  started_.pop_front();
  return first.get();
}

}  // namespace tfeventd::writer
