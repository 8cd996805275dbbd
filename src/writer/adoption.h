#pragma once

#include "writer/client.h"

namespace tfeventd::writer {

// For a named ring that was left behind: whether its paths lead this daemon to the very folders
// that its job meant. They do not in another container, or while a file system is not mounted. It
// waits for the disk, and throws RingViolation.
bool sees_same_folders(Client& client);

}  // namespace tfeventd::writer
