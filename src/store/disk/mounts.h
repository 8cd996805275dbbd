#pragma once

#include "store/disk/disk.h"

namespace tfeventd::store {

// Sets `mount` and `upload`. For a folder that does not exist yet, the one above it tells.
void look_up_mount(Folder& folder);

}  // namespace tfeventd::store
