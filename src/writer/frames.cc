#include "writer/frames.h"

#include <array>

#include "protocol/frame.h"

namespace tfeventd::writer {
namespace {

using protocol::kLengthBytes;
using queue::Budget;

constexpr uint64_t kLargestPieceBytes = 1 << 20;
constexpr size_t kMarginBytes = 16;  // Around the frames, for a record's header and footer.

[[noreturn]] void cut_short(uint64_t arrived, uint64_t expected) {
  throw queue::RingViolation(protocol::cut_short_message(arrived, expected));
}

}  // namespace

void Frames::restart(const queue::Note& note) {
  position_ = note.position;
  sequence_ = note.sequence;
  allocate({});
}

std::span<char> Frames::allocate(Budget::Grant grant) {
  copied_ = {};
  streamed_.reset();
  fetch_ = nullptr;
  buffer_.reset();
  grant_ = {};
  if (!grant) return {};
  buffer_ = os::make_buffer(grant.bytes() + 2 * kMarginBytes);
  grant_ = std::move(grant);
  return {buffer_.get() + kMarginBytes, grant_.bytes()};
}

uint64_t Frames::next_frame_bytes(uint64_t end) const {
  const uint64_t available = end - position_;
  if (available < kLengthBytes) cut_short(available, kLengthBytes);
  std::array<char, kLengthBytes> length{};
  if (copied_.copy(length.data(), length.size()) < length.size()) ring_.read(position_, length);
  const uint64_t bytes = *protocol::frame_bytes({length.data(), length.size()});
  if (bytes > available) cut_short(available, bytes);
  return bytes;
}

void Frames::copy_exactly(Budget::Grant grant) {
  const std::span into = allocate(std::move(grant));
  ring_.read(position_, into);
  copied_ = {into.data(), into.size()};
}

void Frames::copy(uint64_t end, bool frugal) {
  if (next()) return;
  const uint64_t available = end - position_;
  const uint64_t first = available > Budget::kLeastBytes ? next_frame_bytes(end) : 0;
  allocate({});
  const uint64_t usual = std::max(first, std::min(available, kStretchBytes));
  Budget::Grant grant = budget_.take(frugal ? std::min(usual, Budget::kLeastBytes) : usual);
  if (grant.bytes() >= first) copy_exactly(std::move(grant));
  if (next()) return;

  const uint64_t size = next_frame_bytes(end) - kLengthBytes;
  const uint64_t piece =
      std::clamp(frugal ? 0 : budget_.capacity() / 16, Budget::kLeastBytes, kLargestPieceBytes);
  const auto read = [this, size, start = position_ + kLengthBytes](uint64_t at, auto into) {
    into = into.first(std::min<uint64_t>(into.size(), size - at));
    ring_.read(start + at, into);
    return into.size();
  };
  fetch_ = record::fetch_into(allocate(budget_.take(piece)), read);
  streamed_.emplace(&fetch_, size);
}

bool Frames::copy_more(uint64_t end) {
  const uint64_t wanted = std::min(end - position_, kStretchBytes);
  if (wanted > 0 && budget_.has_room(2 * wanted)) copy_exactly({budget_, wanted});
  return next().has_value();
}

std::optional<Bytes> Frames::next() const {
  if (streamed_) return streamed_;
  const uint64_t bytes = protocol::frame_bytes(copied_).value_or(UINT64_MAX);
  if (bytes > copied_.size()) return std::nullopt;
  return Bytes(copied_.substr(kLengthBytes, bytes - kLengthBytes));
}

void Frames::pass(uint64_t frames, uint64_t bytes) {
  if (frames == 0) return;
  position_ += bytes;
  sequence_ += frames;
  streamed_.reset();
  copied_.remove_prefix(std::min<uint64_t>(bytes, copied_.size()));
}

std::optional<store::Records> Frames::frame_in_place(std::string_view event) {
  const bool is_alone = protocol::frame_bytes(copied_) == grant_.bytes();
  if (!is_alone || event.size() < Budget::kLeastBytes) return std::nullopt;
  store::Records records(std::move(buffer_), grant_.bytes() + 2 * kMarginBytes, event);
  allocate({});
  return records;
}

void Frames::free_spent_buffer() {
  if (!fetch_ && !next()) allocate({});
}

}  // namespace tfeventd::writer
