#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "os/guarded_fd.h"
#include "os/mapping.h"
#include "queue/named_rings.h"
#include "queue/ring_layout.h"

namespace tfeventd::queue {

struct RingLimits {
  uint64_t backlog_bytes = 0;
  uint64_t frame_bytes = 0;
  uint32_t runs = 0;
};

inline void prefetch_for_writing(const char* address) {
#if defined(__x86_64__)
  asm("prefetchw (%0)" : : "r"(address));  // The builtin would only fetch for reading.
#else
  __builtin_prefetch(address, 1);
#endif
}

// The client's end of a ring. For one thread at a time. Failures throw std::system_error.
class RingWriter {
 public:
  // Under a limit on file sizes (ulimit -f), which binds a memfd too, limits() may be lower.
  // It is a named ring in `folder` if that has the room, and else a memfd.
  explicit RingWriter(RingLimits wanted, const std::filesystem::path& folder = {});

  const RingLimits& limits() const { return limits_; }

  // Empty if the job has closed it.
  const os::Fd& descriptor() const { return file_.get(); }
  uint64_t identity() const { return is_named_ ? file_.inode() | kNamedIdentity : file_.inode(); }
  bool is_named() const { return is_named_; }

  // For a ring that no daemon need adopt. A forked child must leave the name alone.
  void remove_name();

  // Whether it is named, and its folder has filled up. It then needs move_to_new_file().
  bool must_move() const { return header_.moving.load(std::memory_order_relaxed) != 0; }

  // Gives the ring, with all that it holds, a new descriptor. No daemon may be reading it.
  void move_to_new_file(const std::filesystem::path& folder);

  // Where a frame of up to `bytes` can be built in place, to be passed to commit(); or null, which
  // says nothing about has_room().
  char* prepare(size_t bytes) { return position_ + bytes <= contiguous_end_ ? cursor_ : nullptr; }
  void commit(size_t bytes) {
    cursor_ += bytes;
    position_ += bytes;
    ++sequence_;
    header_.published.store(position_, std::memory_order_seq_cst);
    // That store waits for the frame's cache lines, which the daemon's core was the last to read.
    prefetch_for_writing(cursor_ + 256);
  }

  // Whether publish() may be called. One frame that is large for the backlog may wait beside it.
  // Small `control` frames have a reserve, so that a full backlog can still be flushed and closed.
  bool has_room(uint64_t bytes, bool control);
  bool is_short_of_memory() const { return is_short_of_memory_; }  // At the last has_room().
  void publish(std::initializer_list<std::string_view> frame_pieces);

  // After a frame: whether the daemon needs a Wake.
  bool take_wake_request() {
    return header_.asleep.load(std::memory_order_seq_cst) != 0 && header_.asleep.exchange(0) != 0;
  }

  // Lets the next daemon reopen the run. The slot must not be needed by an unreleased frame.
  void describe_run(uint32_t handle, std::string_view open_message);

  // Gives back some of the memory that a past backlog took. False if there was none to give.
  bool trim();

  // For any thread, so that asking need not contend with a logging call.
  bool may_trim() const { return extra_segments_.load(std::memory_order_relaxed) > 0; }

  // For any thread, and for a signal handler.
  bool has_backlog() const { return header_.published.load() > released(); }
  void tell_fate(int wait_status) const { header_.fate.store(kFate | (wait_status & 0xffff)); }
  bool is_fate_unlogged() const {
    const uint32_t fate = header_.fate.load();
    const uint32_t logged = header_.logged_fate.load();
    return fate != 0 && logged != 0 && logged != fate;
  }

  uint64_t position() const { return position_; }
  uint64_t sequence() const { return sequence_; }
  uint64_t released() const { return header_.released.load(std::memory_order_acquire); }
  bool slow_disk() const { return header_.slow_disk.load(std::memory_order_relaxed) != 0; }
  bool lagging() const { return header_.lagging.load(std::memory_order_relaxed) != 0; }
  bool awaits_ended() const { return header_.awaits_ended.load(std::memory_order_relaxed) != 0; }
  void count_dropped() { header_.dropped.fetch_add(1, std::memory_order_relaxed); }
  void end_well() { header_.ended_well.store(1, std::memory_order_relaxed); }

  // Changes whenever the daemon gets anything of this ring done.
  uint64_t progress_mark() const;

  // Events of `run`, or of all runs if it is 0.
  uint64_t unwritten(uint32_t run) const;

 private:
  enum class Segment : uint8_t { kUntouched, kFree, kUsed };

  uint64_t backlog_room(uint64_t reserve) const;
  bool may_go_beside(uint64_t bytes) const;
  bool has_memory_for(uint64_t bytes);
  void take_segment();
  void name_draft(const std::filesystem::path& draft);
  void write_run_entry(const os::Fd& file, uint32_t handle, std::string_view entry) const;
  void reclaim();
  uint32_t& table_entry(uint64_t stream_segment) const;
  char* address_of(uint64_t position) const;
  Note note() const;

  RingLimits limits_;
  RingShape shape_;
  std::filesystem::path name_;  // Empty if it has none.
  os::GuardedFd file_;
  bool is_named_ = !name_.empty();  // Also once the name is removed.
  os::Mapping memory_;
  RingHeader& header_;
  std::vector<Segment> segments_;
  std::vector<std::string> run_entries_;  // A copy of the run table, which is not mapped.
  bool is_short_of_memory_ = false;
  std::atomic<uint32_t> extra_segments_{0};  // Those with memory that trim() may take. Only a hint.

  char* cursor_ = nullptr;  // The address of position_, if that is before contiguous_end_.
  uint64_t position_ = 0;
  uint64_t contiguous_end_ = 0;
  uint64_t sequence_ = 0;
  uint64_t first_held_ = 0;  // The stream's segments from this one to next_segment_ have memory.
  uint64_t next_segment_ = 0;
  uint64_t oversize_end_ = 0;  // The latest frame that went beside the backlog.
  uint64_t oversize_bytes_ = 0;
};

}  // namespace tfeventd::queue
