#include "store/disk/folder_walk.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include <cerrno>
#include <climits>

#include "os/error.h"

namespace tfeventd::store {
namespace {

namespace fs = std::filesystem;

constexpr int kFolderFlags = O_PATH | O_DIRECTORY | O_CLOEXEC;

os::Fd open_root(const fs::path& root, mode_t umask, bool make_missing) {
  os::Fd fd(::open(root.c_str(), kFolderFlags));
  if (!fd && errno == ENOENT && make_missing && root.has_relative_path()) {
    const os::Fd above = open_root(root.parent_path(), umask, true);
    if (::mkdir(root.c_str(), 0777 & ~umask_in(above, umask)) != 0 && errno != EEXIST) os::fail();
    fd.reset(::open(root.c_str(), kFolderFlags));
  }
  if (!fd && (errno != ENOENT || make_missing)) os::fail();
  return fd;
}

// Where the link `name` in the folder `walked` leads, relative to the root.
fs::path follow(const os::Fd& at, const fs::path& name, const fs::path& walked,
                const fs::path& root) {
  std::string text(PATH_MAX, '\0');
  const ssize_t size = ::readlinkat(at.get(), name.c_str(), text.data(), text.size());
  if (size < 0) os::fail(errno == EINVAL ? ENOTDIR : errno);
  const fs::path target = text.substr(0, static_cast<size_t>(size));
  if (target.is_relative()) return walked / target;
  if (!root.has_relative_path()) return target.relative_path();
  const fs::path inside = target.lexically_relative(root);
  return *inside.begin() != ".." ? inside : target.lexically_relative(fs::canonical(root));
}

}  // namespace

mode_t umask_in(const os::Fd& folder, mode_t umask) {
  // fgetxattr() takes no O_PATH descriptor.
  const std::string path = "/proc/self/fd/" + std::to_string(folder.get());
  return ::getxattr(path.c_str(), "system.posix_acl_default", nullptr, 0) > 0 ? 0 : umask;
}

WalkEnd walk_to(const Folder& folder, bool make_missing) {
  constexpr int kMostRestarts = 64;
  fs::path route = folder.relative;
  for (int restarts = 0; restarts < kMostRestarts; ++restarts) {
    os::Fd at = open_root(folder.root, folder.umask, make_missing);
    fs::path walked;
    std::optional<fs::path> detour;
    for (const fs::path& name : route) {
      if (name.empty() || name == ".") continue;
      if (detour) {
        *detour /= name;
        continue;
      }
      if (name == "..") {
        if (walked.empty() && folder.root.has_relative_path()) os::fail(EXDEV);
        detour = walked.parent_path();
        continue;
      }
      if (at) {
        os::Fd next(::openat(at.get(), name.c_str(), kFolderFlags | O_NOFOLLOW));
        if (!next && errno == ENOENT && make_missing) {
          if (::mkdirat(at.get(), name.c_str(), 0777 & ~umask_in(at, folder.umask)) != 0 &&
              errno != EEXIST) {
            os::fail();
          }
          next.reset(::openat(at.get(), name.c_str(), kFolderFlags | O_NOFOLLOW));
        }
        if (!next && (errno == ENOTDIR || errno == ELOOP)) {
          detour = follow(at, name, walked, folder.root);
          continue;
        }
        if (!next && (errno != ENOENT || make_missing)) os::fail();
        at = std::move(next);
      }
      walked /= name;
    }
    if (!detour) return {std::move(at), walked.string()};
    route = *detour;
  }
  os::fail(ELOOP);
}

}  // namespace tfeventd::store
