// Gives each user a folder of their own in the log directory. It belongs to the daemon, which
// cannot chown; an ACL lets the user read and delete what is in it, and one group read it. For any
// thread; failures throw std::system_error.
#pragma once

#include "store/disk/disk.h"

namespace tfeventd::store {

// The user's name, or "uid-1234" if there is none that is safe as a folder's. It may wait for a
// directory service.
std::string user_folder_name(uid_t user);

// Makes the root of a `folder` that has a user. Returns the umask for what is made in it.
mode_t prepare_user_folder(const Folder& folder);

}  // namespace tfeventd::store
