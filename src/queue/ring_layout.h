// The ring: a sparse file in memory that carries one process's frames and outlives either side. It
// is a sealed memfd, or has a name; see named_rings.h.
//
//   0                RingHeader
//   4096             segment table   u32 a segment                     client writes
//   segments_at()    segments        kSegmentBytes each                client writes
//   run_heads_at()   run table       u32 length and an Open message    client writes
//   run_tails_at()                   the rest of a long Open message
//
// In the run table, the daemon puts a text and a zero after an Open message: how far that handle's
// job has got in the run's files. See writer/job_note.h.
//
// The frames form one endless stream. Its byte p is at p % kSegmentBytes in the segment that entry
// (p / kSegmentBytes) % segment_count of the table names. The client always takes the lowest free
// segment, so while the daemon keeps up only the first two are ever touched.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <span>

namespace tfeventd::queue {

inline constexpr uint32_t kRingMagic = 0x64766574;  // "tevd"
inline constexpr uint32_t kRingLayoutVersion = 1;

inline constexpr uint64_t kSegmentBytes = 256 << 10;
inline constexpr uint32_t kMaxSegments = 1 << 15;
inline constexpr uint64_t kSegmentTableAt = 4096;
inline constexpr uint64_t kRunHeadBytes = 256;
inline constexpr uint64_t kRunTailBytes = 4352;

inline constexpr uint32_t kNoFateYet = 1;
inline constexpr uint32_t kFate = 1 << 16;

struct RingShape {
  uint32_t segment_count = 0;
  uint32_t run_slots = 0;  // Handles go from 1 to this.

  constexpr uint64_t segments_at() const {
    return kSegmentTableAt + (uint64_t{segment_count} * 4 + 4095) / 4096 * 4096;
  }
  constexpr uint64_t run_heads_at() const { return segments_at() + segment_count * kSegmentBytes; }
  constexpr uint64_t run_tails_at() const { return run_heads_at() + run_slots * kRunHeadBytes; }
  constexpr uint64_t file_bytes() const { return run_tails_at() + run_slots * kRunTailBytes; }
};

// How far the daemon has got, so that the next one repeats nothing. Everything before `position` is
// done. If `batch_end` is later, the frames between were being written, a run at a time in the
// order of their handles: lower handles than `run` are done, and so are the first `events_done`
// events of `run`, and so are as many more as have arrived whole in `file` at `offset`.
// Handles whose folders are spelled alike count under the first of them in the batch, and events
// that were refused do not count. If the batch is one append to a side file, `offset` and `bytes`
// are of that.
struct Note {
  uint64_t position = 0;
  uint64_t sequence = 0;  // How many frames lie before `position`.
  uint64_t batch_end = 0;
  uint64_t events_done = 0;
  uint64_t offset = 0;
  uint64_t bytes = 0;  // Of the write that was under way; 0 if there was none.
  uint32_t run = 0;
  std::array<char, 260> file{};  // A name in the run's folder, ended by a zero.
};

struct RingHeader {
  // Client, before it hands the ring over.
  uint32_t magic;
  uint32_t layout_version;
  RingShape shape;

  // Client. The end of the last whole frame. Its store pairs with the daemon's load, which makes
  // the frames and the tables visible. Both are sequentially consistent, for `asleep`.
  alignas(64) std::atomic<uint64_t> published;
  std::atomic<uint64_t> dropped;  // Only for status; orders nothing.
  // Set as the process exits in an orderly way. The daemon looks only after the hang-up, which
  // orders the two.
  std::atomic<uint32_t> ended_well;
  // Likewise, as it hangs up to go on in another ring. So this one's end is not the job's.
  std::atomic<uint32_t> moving;
  // kFate and the status that waitpid() will give, once the process knows that it ends. Its store
  // pairs with the daemon's load, which comes before that of `published`.
  std::atomic<uint32_t> fate;

  // The daemon sets it and then looks at `published` again. The client looks at it after each store
  // to `published`, clears it and sends a Wake. So one of the two sees the other.
  alignas(64) std::atomic<uint32_t> asleep;
  std::atomic<uint32_t> lagging;       // Daemon: a write is held up. Orders nothing.
  std::atomic<uint32_t> out_of_quota;  // Daemon: do not grow the backlog. Orders nothing.
  std::atomic<uint32_t> slow_disk;     // Daemon: many recent writes were slow. Orders nothing.
  // The monotonic clock when the ring was made, or else when a daemon first took it. Orders
  // nothing.
  std::atomic<int64_t> arrived_at;
  // Daemon: a flush or close waits for the backlogs of ended processes. Orders nothing.
  std::atomic<uint32_t> awaits_ended;
  // Daemon: the last `fate` that it has logged to the open runs, or kNoFateYet. It is 0 under a
  // daemon that logs none. Orders nothing.
  std::atomic<uint32_t> logged_fate;

  // Daemon. The client may reuse what lies before. Its release store pairs with the client's
  // acquire load.
  alignas(64) std::atomic<uint64_t> released;
  // Daemon. It fills the other copy and then switches with a release store, so that a kill at any
  // moment leaves a whole one.
  std::atomic<uint32_t> current_note;
  std::array<Note, 2> notes;

  // Daemon: the os::ThreadId of the thread that is at work on the ring, or 0. Orders nothing.
  alignas(64) std::atomic<uint64_t> worker;
};

static_assert(std::atomic<uint64_t>::is_always_lock_free);
static_assert(sizeof(Note) == 312 && sizeof(RingHeader) == 896, "this is a stored format");

// Fills the span with the stream's bytes from a position on.
using StreamReader = std::function<void(uint64_t position, std::span<char>)>;

// How many events between `note` and `end` are not in a file, by their handles.
std::map<uint32_t, uint64_t> unwritten_by_run(const StreamReader& read, const Note& note,
                                              uint64_t end);

// Those of `run`, or all if it is 0.
uint64_t count_unwritten(const StreamReader& read, const Note& note, uint64_t end, uint32_t run);

}  // namespace tfeventd::queue
