#pragma once

#include "writer/batch.h"

namespace tfeventd::writer {

// Appends a batch to its runs, a run at a time, and notes each write in the ring before it is made.
// Returns once each event is in its file or refused. `replayed` is the note that the batch was made
// again from, if it was.
void append(Batch batch, const queue::Note* replayed);

// Keeps `note`, and with it the ring's, up to date during the writes for one run.
store::TakeNote take_notes(queue::Consumer& ring, queue::Note& note);

}  // namespace tfeventd::writer
