#pragma once

#include "writer/client.h"

namespace tfeventd::writer {

// For a named ring that was left behind: whether its paths lead this daemon to the very folders
// that its job meant, and it may write there. They do not in another container, or while a file
// system is not mounted. It waits for the disk, and throws RingViolation.
bool sees_same_folders(Client& client);

// Adds to its `deleted_folders` each run that it has open and whose event file is gone, also if the
// rest of its backlog has nothing for that run.
void look_for_deleted_runs(Client& client);

}  // namespace tfeventd::writer
