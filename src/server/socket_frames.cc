#include "server/socket_frames.h"

#include "protocol/requests.h"

namespace tfeventd::server {
namespace {

using protocol::kLengthBytes;
using writer::Refused;

constexpr uint64_t kRingBytes = 4 << 20;
constexpr uint64_t kRingFrames = 1 << 16;    // A client that reads no replies soon finds that out.
constexpr uint64_t kBookkeepingBytes = 128;  // Of a piece.
constexpr size_t kLargeFrameTurnBytes = 2 << 20;

// 08 handle 42 00
bool could_be_status(std::string_view frame) {
  return frame.size() <= kLengthBytes + 8 && frame.find('\x42', kLengthBytes) != frame.npos;
}

}  // namespace

SocketFrames::Next SocketFrames::turn() {
  if (large_) return fill_large();
  const std::string_view arrived = inbox_.peek();
  if (arrived.empty()) return inbox_.ended() ? Next::kEnd : Next::kInput;
  const auto size = protocol::frame_bytes(arrived);
  if (!size) return incomplete(arrived.size(), kLengthBytes);
  writer::check_frame_length(*size, client_.shared.settings->max_event_bytes);
  if (*size <= arrived.size()) return take_small(arrived);

  // A length alone gets no memory.
  if (arrived.size() < Inbox::kBufferBytes) return incomplete(arrived.size(), *size);
  if (sequence_ == 0) answer_({}, 1);
  auto piece = make_piece(*size);
  if (!piece) return Next::kRoom;
  large_ = {std::move(*piece), 0, writer::Clock::now()};
  return fill_large();
}

SocketFrames::Next SocketFrames::take_small(std::string_view arrived) {
  std::string_view frames = arrived.substr(0, *protocol::frame_bytes(arrived));
  uint64_t count = 1;
  const bool is_offered = sequence_ < 2 || could_be_status(frames);
  for (; !is_offered; ++count) {
    const std::string_view rest = arrived.substr(frames.size());
    const uint64_t size = protocol::frame_bytes(rest).value_or(UINT64_MAX);
    if (size > rest.size() || could_be_status(rest.substr(0, size))) break;
    frames = arrived.substr(0, frames.size() + size);
  }
  const auto is_answered = [&] {
    return is_offered && answer_(frames.substr(kLengthBytes), sequence_ + 1);
  };
  // Before asking for memory, so that a daemon that has none still greets and gives its status.
  if (!ring_ && is_answered()) {
    inbox_.consume(frames.size());
    ++sequence_;
    return Next::kTurn;
  }
  auto piece = make_piece(std::max(frames.size(), protocol::kWakeFrame.size()));
  if (!piece) return Next::kRoom;
  inbox_.consume(frames.size());
  // A wake does nothing, and keeps the writer's count right.
  if (ring_ && is_answered()) frames = protocol::kWakeFrame;
  piece->size = frames.copy(piece->bytes.get(), frames.size());
  publish(std::move(*piece), count);
  return Next::kTurn;
}

SocketFrames::Next SocketFrames::fill_large() {
  const size_t wanted = std::min(large_->piece.size - large_->filled, kLargeFrameTurnBytes);
  const size_t got = inbox_.read({large_->piece.bytes.get() + large_->filled, wanted});
  if (got == 0) return incomplete(large_->filled, large_->piece.size);
  large_->filled += got;
  if (large_->filled == large_->piece.size) {
    publish(std::move(large_->piece), 1);
    large_.reset();
  }
  return Next::kTurn;
}

// An empty ring takes any frame sooner or later. One that holds some takes more only to spare its
// client a wait.
std::optional<queue::OwnRing::Piece> SocketFrames::make_piece(uint64_t bytes) {
  queue::Budget& budget = client_.shared.budget;
  queue::Budget::Grant grant;
  if (const uint64_t held = ring_ ? ring_->held_bytes() : 0; held == 0) {
    grant = client_.take_whole(bytes);
  } else if (held < kRingBytes && sequence_ - ring_->note().sequence < kRingFrames &&
             budget.has_room(bytes)) {
    grant = {budget, bytes};
  }
  if (!grant) return std::nullopt;
  grant.resize(bytes + kBookkeepingBytes);
  try {
    return queue::OwnRing::Piece{os::make_buffer(bytes), bytes, std::move(grant)};
  } catch (const std::bad_alloc&) {
    if (bytes <= Inbox::kBufferBytes) return std::nullopt;
    throw Refused("the daemon is out of memory: send smaller events or lower its queue_bytes",
                  pb::Refusal::LIMIT);
  }
}

void SocketFrames::publish(queue::OwnRing::Piece piece, uint64_t frames) {
  if (!ring_) ring_.emplace(sequence_);
  ring_->publish(std::move(piece));
  sequence_ += frames;
}

SocketFrames::Next SocketFrames::incomplete(uint64_t arrived, uint64_t expected) const {
  if (!inbox_.ended()) return Next::kInput;
  throw Refused(protocol::cut_short_message(arrived, expected));
}

std::optional<writer::Clock::time_point> SocketFrames::partial_frame_since() const {
  return large_ ? std::optional(large_->since) : std::nullopt;
}

}  // namespace tfeventd::server
