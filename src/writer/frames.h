#pragma once

#include "os/memory.h"
#include "queue/budget.h"
#include "queue/consumer.h"
#include "store/records.h"

namespace tfeventd::writer {

using record::Bytes;

// Copies a ring's frames into a private buffer, a stretch at a time, so that the client cannot
// change them between the check and the write. For one writer thread; it throws RingViolation.
class Frames {
 public:
  // Small enough to stay in the cache from the copy to the write.
  static constexpr uint64_t kStretchBytes = 256 << 10;

  Frames(const queue::Consumer& ring, queue::Budget& budget) : ring_(ring), budget_(budget) {}

  // Goes on from the note's position, with no buffer.
  void restart(const queue::Note& note);

  // Makes sure that next() has a frame. There must be one before `end`. A frame that is larger than
  // a stretch gets a buffer of its own if the budget has room and the caller is not `frugal`.
  void copy(uint64_t end, bool frugal);

  // Copies exactly as many bytes as `grant` has.
  void copy_exactly(queue::Budget::Grant grant);

  // Copies another stretch, unless the next frame is larger. False if next() has no frame then.
  bool copy_more(uint64_t end);

  // The message of the next frame, if that has been copied or is too large to be. It can be read
  // until the next copy.
  std::optional<Bytes> next() const;
  void pass(const Bytes& message) { pass(1, message.size() + sizeof(uint32_t)); }

  // The same for a loop of the caller's own.
  std::string_view copied() const { return copied_; }
  void pass(uint64_t frames, uint64_t bytes);

  // If `event` is in the buffer's only frame, makes a record of it there, and takes the buffer.
  std::optional<store::Records> frame_in_place(std::string_view event);

  // Frees a buffer whose frames have all been passed.
  void free_spent_buffer();

  uint64_t position() const { return position_; }
  uint64_t sequence() const { return sequence_; }

 private:
  uint64_t next_frame_bytes(uint64_t end) const;
  std::span<char> allocate(queue::Budget::Grant grant);

  const queue::Consumer& ring_;
  queue::Budget& budget_;
  uint64_t position_ = 0;
  uint64_t sequence_ = 0;
  queue::Budget::Grant grant_;
  os::Buffer buffer_;
  std::string_view copied_;        // From position_ on.
  Bytes::Fetch fetch_;             // While the buffer serves a frame that has stayed in the ring.
  std::optional<Bytes> streamed_;  // That frame's message, until it is passed.
};

}  // namespace tfeventd::writer
