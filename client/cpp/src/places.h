#pragma once

#include "os/place.h"

namespace tfeventd::client {

// Where an absolute path leads. A file system that hangs must not hold up the job, so after a
// second this gives the path as it is, with os::view_of_mounts().
os::Place look_up(const std::filesystem::path& directory);

}  // namespace tfeventd::client
