// What a job leaves running that its events still need: private daemons and uploaders.
#pragma once

#include "launch/unstored.h"
#include "launch/vigil.h"

namespace tfeventd::launch {

// Makes this process the parent of the job's orphans, and marks the processes that the job starts.
void adopt_leftovers();

// Once the job has ended: returns when its events are stored, or nothing moves any more.
Unstored await_leftovers(bool was_killed, Vigil& vigil, const Say& warn);

}  // namespace tfeventd::launch
