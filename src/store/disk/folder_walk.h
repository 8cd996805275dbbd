#pragma once

#include <string>

#include "os/fd.h"
#include "store/disk/disk.h"

namespace tfeventd::store {

struct WalkEnd {
  os::Fd folder;         // An O_PATH descriptor; none if the folder does not exist.
  std::string relative;  // The folder's name under the root, without symbolic links.
};

// Opens a folder one name at a time, and follows a symbolic link only while it stays under the
// root, so that nothing done to the tree meanwhile leads outside. openat2() does the same, but
// older kernels, containers and systemd's sandbox refuse it. Throws std::system_error.
WalkEnd walk_to(const Folder& folder, bool make_missing);

// What `umask` takes from a new file or folder in `folder`: as for any program, nothing if that has
// a default ACL. The daemon applies it itself, since each job has its own.
mode_t umask_in(const os::Fd& folder, mode_t umask);

}  // namespace tfeventd::store
