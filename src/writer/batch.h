#pragma once

#include "writer/frames.h"
#include "writer/open_runs.h"
#include "writer/request.h"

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

// Checks one client's events and frames them as a batch. A refused event ends the batch before it,
// so which events a note counts does not depend on the rules of the daemon that reads the note. For
// one writer thread at a time.
class Batcher {
 public:
  // `event_limit` is that of a client's ring, which keeps the one that it was made for.
  Batcher(Client& client, OpenRuns& runs, std::optional<uint64_t> event_limit)
      : client_(client), runs_(runs), event_limit_(event_limit) {}

  // Takes events off the front of `frames`, up to `end` at the most. If the first frame is no event
  // it takes nothing, and if that is refused, only that. A `replay` takes all events up to `end`
  // that the earlier daemon took, and passes over the other frames that it did.
  Batch check_and_frame(Frames& frames, uint64_t end, bool replay);

  // Frees what check_and_frame() has left by throwing.
  void discard() { batch_ = {}; }

  // Throws Refused for a frame that is longer than any event may be.
  void check_frame_size(const Bytes& message) const;

 private:
  void take_plain_scalars(Frames& frames);
  bool take_frame(Frames& frames, const Bytes& message);
  bool take_event(Frames& frames, const Request& request);
  bool may_join(OpenRun& run);
  Write& write_for(OpenRun& run, const Frames& frames);
  bool wants_more(const Frames& frames);
  uint64_t event_limit() const;

  Client& client_;
  OpenRuns& runs_;
  const std::optional<uint64_t> event_limit_;
  uint64_t batches_ = 0;

  // Of the batch that is being made.
  Batch batch_;
  bool replay_ = false;
  bool is_closed_ = false;
  std::unordered_map<std::string_view, size_t> writes_by_spelling_;
  std::unordered_map<const store::Run*, size_t> writes_by_run_;
  OpenRun* latest_ = nullptr;
};

}  // namespace tfeventd::writer
