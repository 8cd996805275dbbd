#pragma once

#include <future>
#include <list>

#include "os/memory.h"
#include "queue/budget.h"
#include "queue/consumer.h"

namespace tfeventd::writer {

// Private memory for frames, with room around them for a record's header and footer.
struct Copy {
  static constexpr size_t kMarginBytes = 16;

  Copy() = default;
  // Throws std::bad_alloc.
  explicit Copy(queue::Budget::Grant granted)
      : grant(std::move(granted)), buffer(os::make_buffer(capacity())) {}

  size_t capacity() const { return grant.bytes() + 2 * kMarginBytes; }
  std::span<char> frames() const { return {buffer.get() + kMarginBytes, grant.bytes()}; }

  queue::Budget::Grant grant;
  os::Buffer buffer;
  std::string_view summed;  // A part of the frames, if the CRC32C of one is known.
  uint32_t crc = 0;
};

// Copies the next large frames and takes their checksums on other threads, which takes about as
// long as the write that goes on meanwhile. For one writer thread.
class CopiesAhead {
 public:
  CopiesAhead(const queue::Consumer& ring, queue::Budget& budget) : ring_(ring), budget_(budget) {}

  // For the frames from `position` on, as far as they are large and the budget has room.
  void start(uint64_t position, uint64_t end);

  // The frame at `position`, if that was started. Throws RingViolation.
  std::optional<Copy> take(uint64_t position);

  // Waits for the threads.
  void clear() { started_.clear(); }

 private:
  struct Started {
    uint64_t position;
    uint64_t end;
    std::future<Copy> copy;
  };

  const queue::Consumer& ring_;
  queue::Budget& budget_;
  std::list<Started> started_;
};

}  // namespace tfeventd::writer
