#pragma once

#include "writer/frames.h"
#include "writer/open_runs.h"

namespace tfeventd::writer {

// A batch's events for one folder, as records.
struct Write {
  OpenRun* run = nullptr;  // The first of the folder's handles in the batch.
  uint64_t first_sequence = 0;
  store::Records records;
};

// The events of consecutive frames, which one note covers.
struct Batch {
  // No batch of several frames is longer, since a replay must hold it whole.
  static constexpr uint64_t kMostBytes = 16 << 20;

  queue::Note start;          // Its position, sequence and end.
  std::vector<Write> writes;  // In the order of their handles.
  queue::Budget::Grant grant;
};

// Takes events off the front of `frames`, up to `end` at the most, checks them and frames them as
// records. If the first frame is no event it takes nothing, and if that is refused, only that. A
// later refusal ends the batch before it, so which events a note counts does not depend on the
// rules of the daemon that reads the note. A `replay` takes all events up to `end` that the earlier
// daemon took, and passes over the other frames that it did.
Batch check_and_frame(Client& client, OpenRuns& runs, Frames& frames, uint64_t end, bool replay);

}  // namespace tfeventd::writer
