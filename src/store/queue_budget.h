#pragma once

#include <atomic>
#include <cstdint>
#include <utility>

namespace tfeventd::store {

// Decides what may enter the queue, which is the batches that wait in all clients' lanes. A quarter
// of its capacity is for small batches and half for large frames; the last quarter is Retention's.
// Bulk traffic gets only half of the first share, so stalled runs leave room for a client with
// nothing queued. The socket thread admits; any thread may let go of a ticket.
class QueueBudget {
  struct Pool {
    uint64_t held() const { return bytes.load(std::memory_order_relaxed); }
    bool fits(uint64_t more, bool use_reserve) const {
      return held() + more <= capacity / (use_reserve ? 1 : 2) &&
             (whole == nullptr || whole->fits(more, use_reserve));
    }

    const uint64_t capacity;
    Pool* const whole = nullptr;
    std::atomic<uint64_t> bytes{0};  // Only a sum; it orders nothing.
  };

 public:
  // The most that a client with nothing queued gets from the reserve.
  static constexpr uint64_t kReservedBatchBytes = 32 << 10;

  // Bytes that are counted until it is destroyed.
  class Ticket {
   public:
    Ticket() = default;
    Ticket(Ticket&& other) noexcept { *this = std::move(other); }
    Ticket& operator=(Ticket&& other) noexcept {
      std::swap(pool_, other.pool_);
      std::swap(bytes_, other.bytes_);
      return *this;
    }
    ~Ticket() { resize(0); }

    explicit operator bool() const { return pool_ != nullptr; }
    uint64_t bytes() const { return bytes_; }

    // Corrects an estimate, without asking again.
    void resize(uint64_t bytes) {
      for (Pool* pool = pool_; pool != nullptr; pool = pool->whole) {
        pool->bytes.fetch_add(bytes - bytes_, std::memory_order_relaxed);
      }
      bytes_ = bytes;
    }

   private:
    friend class QueueBudget;
    Ticket(Pool& pool, uint64_t bytes) : pool_(&pool) { resize(bytes); }

    Pool* pool_ = nullptr;
    uint64_t bytes_ = 0;
  };

  explicit QueueBudget(uint64_t capacity) : small_{capacity / 4}, large_{capacity / 2} {}

  // One user's part of `whole`: half of it at the most. A user who holds nothing always gets one
  // batch and one large frame in, so that no one's stalled runs can shut another user out.
  explicit QueueBudget(QueueBudget* whole)
      : small_{whole->small_.capacity / 2, &whole->small_},
        large_{whole->large_.capacity / 2, &whole->large_} {}

  // For a batch of small frames, or one frame of up to 1 MiB. Empty if there is no room.
  Ticket admit_small(uint64_t bytes, bool lane_is_empty) {
    const bool reserved = lane_is_empty && bytes <= kReservedBatchBytes;
    const bool first = reserved && small_.held() == 0;
    if (bytes > (1 << 20) || !(first || small_.fits(bytes, reserved))) return {};
    return {small_, bytes};
  }

  // For one frame. A frame larger than the share goes in alone.
  Ticket admit_large(uint64_t bytes, bool lane_is_empty) {
    if (Ticket ticket = admit_small(bytes, lane_is_empty)) return ticket;
    const bool first = lane_is_empty && large_.held() == 0;
    if (!first && !large_.fits(bytes, lane_is_empty)) return {};
    return {large_, bytes};
  }

  uint64_t used() const { return small_.held() + large_.held(); }

 private:
  Pool small_;
  Pool large_;
};

}  // namespace tfeventd::store
