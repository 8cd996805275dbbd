#pragma once

#include "server/decoder.h"
#include "server/frame_source.h"
#include "server/lane.h"
#include "server/process.h"

namespace tfeventd::server {

// Moves one client's frames through its decoder into its lane, a fair turn at a time and only as
// far as the queue has room. What does not fit stays with the client. For the socket thread.
class Intake {
 public:
  enum class Next {
    kTurn,   // There is more to do now.
    kInput,  // The client has sent nothing further.
    kLane,   // The lane will notify when it has room.
    kQueue,  // The queue is full of other clients' batches.
    kEnd,    // Everything that will ever be read is in the lane.
  };

  Intake(const Settings& settings, store::QueueBudget& budget, Decoder& decoder, Lane& lane,
         FrameSource& socket)
      : settings_(settings), budget_(budget), decoder_(decoder), lane_(lane), source_(&socket) {}

  // Reads from `ring` after the current turn.
  void switch_to(RingSource& ring) { source_ = ring_ = &ring; }

  Next turn();

  // Reads no further, and tells the client why.
  void fail(const Refused& refused);

  // Whether it holds room in the queue for a frame that needs only further turns.
  bool copies_large_frame() const { return large_ && ring_ != nullptr; }

  // Since when a frame that is still arriving has held room in the queue.
  std::optional<store::Clock::time_point> partial_frame_since() const;

 private:
  struct LargeFrame {
    store::Buffer buffer;
    size_t size = 0;
    size_t filled = 0;
    store::Clock::time_point since;
  };

  Next read();
  Next read_small(FrameSource& source, uint64_t first_frame_bytes, bool lane_is_empty);
  void admit_large(Batch& batch, uint64_t frame_bytes, bool lane_is_empty);
  Next read_large();
  Next refuse_long(uint64_t frame_bytes);
  Next incomplete(uint64_t arrived, uint64_t expected);
  void submit();

  const Settings& settings_;
  const uint64_t open_files_ = open_event_files(settings_);
  store::QueueBudget& budget_;
  Decoder& decoder_;
  Lane& lane_;
  FrameSource* source_;
  RingSource* ring_ = nullptr;
  std::optional<LargeFrame> large_;
};

}  // namespace tfeventd::server
