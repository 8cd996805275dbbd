#pragma once

#include "os/fd.h"
#include "os/mapping.h"
#include "queue/consumer.h"
#include "queue/named_rings.h"

namespace tfeventd::queue {

// Whether the process that made `ring` lives and still has it open.
bool has_writer(const os::Fd& ring);

// A number that is higher for a ring that first reached a daemon later.
int64_t arrival_of(const os::Fd& ring);

// The daemon's end of a client's ring. It trusts nothing in it. Only the header is mapped; frames
// are copied out with pread(), so a ring costs the daemon no memory of its own. Its first note() is
// where the last daemon stopped: within the ring's bounds, and otherwise only a hint.
class RingReader : public Consumer {
 public:
  // Takes `file` only if it succeeds: closing a peer's descriptor of another kind could block.
  // A named ring can be cut short under its reader, so only its own user may give one.
  explicit RingReader(os::Fd& file, bool may_be_named = false);

  // The same for two descriptors of one ring.
  uint64_t identity() const { return identity_; }
  bool is_named() const { return (identity_ & kNamedIdentity) != 0; }
  bool is_moving() const { return header().moving.load(std::memory_order_relaxed) != 0; }
  const os::Fd& descriptor() const { return file_; }

  uint64_t untrusted_published() const { return header().published.load(); }
  uint64_t published(uint64_t position) const override;
  void read(uint64_t position, std::span<char> into) const override;
  std::optional<std::string> describe_run(uint32_t handle) const override;
  std::string untrusted_job_note(uint32_t handle) const override;
  void note_job(uint32_t handle, const std::string& text) override;
  os::ThreadId untrusted_worker() const override;
  void note_worker(os::ThreadId worker) override;
  bool has_died() const override {
    return header().ended_well.load(std::memory_order_relaxed) == 0;
  }
  uint32_t untrusted_fate() const override { return header().fate.load(); }
  void set_logged_fate(uint32_t fate) override { header().logged_fate.store(fate); }

  // Asks for a Wake with the next frame. False if there is already something after `position`.
  bool try_sleep(uint64_t position);
  void wake() { header().asleep.store(0, std::memory_order_relaxed); }

  void set_lagging(bool lagging) override { set_flag(header().lagging, lagging); }
  void set_slow_disk(bool slow) override { set_flag(header().slow_disk, slow); }
  void set_awaits_ended(bool awaits) override { set_flag(header().awaits_ended, awaits); }
  void set_out_of_quota(bool out) { header().out_of_quota.store(out, std::memory_order_relaxed); }

  uint64_t dropped() const { return header().dropped.load(std::memory_order_relaxed); }
  uint64_t memory_bytes() const;

 private:
  void release(const Note& note) override;
  RingHeader& header() const { return *reinterpret_cast<RingHeader*>(memory_->data()); }
  static void set_flag(std::atomic<uint32_t>& flag, bool on);
  void read_file(uint64_t offset, std::span<char> into) const;
  // Where a handle's Open message ends in its entry of the run table; 0 if it has none.
  uint64_t open_end(uint32_t handle) const;
  // Calls `use` with the place in the file of each part of `bytes`, which lie at `offset` in an
  // entry.
  void for_entry_parts(uint32_t handle, uint64_t offset, std::span<char> bytes,
                       const std::function<void(uint64_t, std::span<char>)>& use) const;
  std::string read_entry(uint32_t handle, uint64_t offset, uint64_t bytes) const;

  os::Fd file_;
  RingShape shape_;  // Our own copy.
  std::optional<os::Mapping> memory_;
  uint64_t identity_ = 0;
  uint32_t current_note_ = 0;
};

}  // namespace tfeventd::queue
