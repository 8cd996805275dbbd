// Ring space is released only after its events are in their files, so a ring that a dead daemon
// left still holds the batch that was being written. Its note says how far that got: see
// queue::Note. A replay makes the same batch again, leaves out what has arrived, and writes the
// rest like any batch, under a note with the same meaning. So it can itself be cut off and
// replayed.
#pragma once

#include "writer/batch.h"

namespace tfeventd::writer {

// Notes in the ring that this thread is at work on it. If a killed daemon's thread is still stuck
// in a call for this ring, waits for that first: its write may yet arrive, and would be doubled.
void take_over_ring(Client& client);

// Copies the frames of the batch that `note` is about. False if no daemon can have written the
// note, which is then ignored.
bool copy_noted_batch(Client& client, Frames& frames, const queue::Note& note, bool frugal);

// How many of the `records` for `open` are in a file already. It has a lease.
uint64_t count_arrived(OpenRun& open, const queue::Note& note, const store::Slice& records);

// Those of them that the note alone tells of.
uint64_t count_noted(const OpenRun& open, const queue::Note& note, const store::Slice& records);

}  // namespace tfeventd::writer
