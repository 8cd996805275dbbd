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
      // Relaxed: the pools are only sums, and order nothing.
      if (pool_ != nullptr) pool_->fetch_add(bytes - bytes_, std::memory_order_relaxed);
      bytes_ = bytes;
    }

   private:
    friend class QueueBudget;
    Ticket(std::atomic<uint64_t>& pool, uint64_t bytes) : pool_(&pool) { resize(bytes); }

    std::atomic<uint64_t>* pool_ = nullptr;
    uint64_t bytes_ = 0;
  };

  explicit QueueBudget(uint64_t capacity) : capacity_(capacity) {}

  // For a batch of small frames, or one frame of up to 1 MiB. Empty if there is no room.
  Ticket admit_small(uint64_t bytes, bool lane_is_empty) {
    const uint64_t after = small_.load(std::memory_order_relaxed) + bytes;
    const bool reserved = lane_is_empty && bytes <= kReservedBatchBytes;
    if (bytes > (1 << 20) || after > capacity_ / (reserved ? 4 : 8)) return {};
    return {small_, bytes};
  }

  // For one frame. A frame larger than the share goes in alone.
  Ticket admit_large(uint64_t bytes, bool lane_is_empty) {
    if (Ticket ticket = admit_small(bytes, lane_is_empty)) return ticket;
    const uint64_t held = large_.load(std::memory_order_relaxed);
    const bool fits = held + bytes <= capacity_ / (lane_is_empty ? 2 : 4);
    if (!fits && !(lane_is_empty && held == 0)) return {};
    return {large_, bytes};
  }

  uint64_t used() const {
    return small_.load(std::memory_order_relaxed) + large_.load(std::memory_order_relaxed);
  }

 private:
  const uint64_t capacity_;
  std::atomic<uint64_t> small_{0};
  std::atomic<uint64_t> large_{0};
};

}  // namespace tfeventd::store
