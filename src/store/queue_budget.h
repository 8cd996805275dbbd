#pragma once

#include <atomic>
#include <cstdint>
#include <utility>

namespace tfeventd::store {

// Decides what may enter the queue, which is the batches that wait in all clients' lanes. Small
// batches and large frames get a quarter of its capacity each, and that half is all that a stalled
// disk can hold on to. A quarter is for large frames while they are checked, and the last is
// Retention's. The socket thread admits; any thread may let go of a ticket.
class QueueBudget {
  static constexpr uint64_t kLargestSmallBytes = 1 << 20;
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

  explicit QueueBudget(uint64_t capacity)
      : small_{capacity / 4}, large_{capacity / 4}, passing_{capacity / 4}, alone_{0} {}

  // One user's part of `whole`: half of it at the most. A user who holds nothing always gets one
  // batch and one large frame in, so that no one's stalled runs can shut another user out.
  explicit QueueBudget(QueueBudget* whole)
      : small_{whole->small_.capacity / 2, &whole->small_},
        large_{whole->large_.capacity / 2, &whole->large_},
        passing_{whole->passing_.capacity / 2, &whole->passing_},
        alone_{0, &whole->alone_} {}

  // All of these give an empty ticket if there is no room. Half of a share is reserved for clients
  // whose lane is empty.

  // For a batch of small frames, or one frame of up to 1 MiB.
  Ticket admit_small(uint64_t bytes, bool lane_is_empty) {
    const bool reserved = lane_is_empty && bytes <= kReservedBatchBytes;
    const bool first = reserved && small_.held() == 0;
    return ticket_if(bytes <= kLargestSmallBytes && (first || small_.fits(bytes, reserved)), small_,
                     bytes);
  }

  // For one frame.
  Ticket admit_large(uint64_t bytes, bool lane_is_empty) {
    if (Ticket ticket = admit_small(bytes, lane_is_empty)) return ticket;
    return ticket_if(large_.fits(bytes, lane_is_empty), large_, bytes);
  }

  // For a frame that admit_large() refused, and that leaves memory before any disk call. One that
  // is larger than the share goes alone.
  Ticket admit_passing(uint64_t bytes) {
    return ticket_if(passing_.held() == 0 || passing_.fits(bytes, true), passing_, bytes);
  }

  // For the piece of it that is being written. This never fails: a client has one at the most, and
  // without room it is no larger than the buffer that any socket has.
  Ticket admit_piece() {
    if (Ticket ticket = admit_large(kLargestSmallBytes, false)) return ticket;
    return {large_, kReservedBatchBytes};
  }

  // For a frame that admit_large() refused, and that must stay: one at a time, beyond the shares.
  Ticket admit_alone(uint64_t bytes) { return ticket_if(alone_.held() == 0, alone_, bytes); }

  uint64_t used() const { return small_.held() + large_.held() + passing_.held() + alone_.held(); }

 private:
  static Ticket ticket_if(bool room, Pool& pool, uint64_t bytes) {
    return room ? Ticket(pool, bytes) : Ticket();
  }

  Pool small_;
  Pool large_;
  Pool passing_;
  Pool alone_;
};

}  // namespace tfeventd::store
