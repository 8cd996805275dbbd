// Rings that are files in shared memory, and so outlive both their job and their daemon. Each has a
// lock on the open file that those two share, which ends when the last of them does. A daemon that
// gets the lock has adopted the ring.
#pragma once

#include <filesystem>
#include <vector>

#include "os/fd.h"

namespace tfeventd::queue {

// Beside its inode in the identity of such a ring, since a memfd may have the same inode.
inline constexpr uint64_t kNamedIdentity = uint64_t{1} << 63;

// The bytes of a ring's file that are locked: by its process, and by whoever holds a named one.
inline constexpr off_t kWriterByte = 0;
inline constexpr off_t kHolderByte = 1;

// $TFEVENTD_SHM, or else /dev/shm.
std::filesystem::path ring_folder();

struct NamedRing {
  std::filesystem::path path;
  uint64_t identity = 0;
  pid_t pid = 0;  // Of the process that made it, in that process's namespace.

  // It gets its name once it is whole.
  bool is_draft() const { return path.extension() == ".new"; }
};

// Those that bear this user's name. Only open_own() tells whether they are the user's.
std::vector<NamedRing> named_rings(const std::filesystem::path& folder);

// Empty unless it is a file in shared memory that this user owns and no other may write.
os::Fd open_own(const NamedRing& ring);

// Whether a job or a daemon holds it.
bool is_held(const os::Fd& ring);

// False if one does.
bool try_to_hold(const os::Fd& ring);

// An empty draft that is held already, and its `path`. None unless `folder` is shared memory with
// several times `greatest_bytes` free, and the user's rings there are within their limit.
os::Fd make_draft(const std::filesystem::path& folder, uint64_t greatest_bytes,
                  std::filesystem::path& path);

}  // namespace tfeventd::queue
