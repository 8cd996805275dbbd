#pragma once

#include <functional>
#include <string>

namespace tfeventd::launch {

using Say = std::function<void(const std::string& message)>;

// Stays as a command's parent, so that a container or a Slurm task does not end before the
// command's events are stored. `command` ends with a null pointer. Returns its exit status, or dies
// of the signal that it did. A status of 0 becomes 74 if events are lost.
int run_as_parent(char** command, const Say& warn, const Say& fail);

}  // namespace tfeventd::launch
