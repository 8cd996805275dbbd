#include "store/disk/mounts.h"

#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <sstream>

namespace tfeventd::store {
namespace {

Mount mount_of(uint32_t type, dev_t device) {
  constexpr uint32_t kFuseMagic = 0x65735546;
  constexpr uint32_t kZfsMagic = 0x2fc12fc1;
  // These have no block device of their own, as all other local ones do.
  constexpr std::array<uint32_t, 5> kLocal{BTRFS_SUPER_MAGIC, OVERLAYFS_SUPER_MAGIC, RAMFS_MAGIC,
                                           TMPFS_MAGIC, kZfsMagic};
  constexpr uint32_t kLustreMagic = 0x0bd00bd0;  // It makes up a device number.

  const bool has_device = major(device) != 0 && type != kLustreMagic;
  if (has_device || std::ranges::find(kLocal, type) != kLocal.end()) return Mount::kLocal;
  return type == kFuseMagic ? Mount::kFuse : Mount::kNetwork;
}

// No call shows whether a FUSE mount has uploaded a file, so only its name can tell.
Upload upload_of(dev_t device) {
  const std::string wanted = std::to_string(major(device)) + ':' + std::to_string(minor(device));
  std::ifstream mounts("/proc/self/mountinfo");
  for (std::string line; std::getline(mounts, line);) {
    std::istringstream fields(line);
    std::string field;
    if (!(fields >> field >> field >> field) || field != wanted) continue;
    while (fields >> field && field != "-") {
    }
    std::string type;
    std::string source;
    fields >> type >> source;
    if (type == "fuse.s3fs" || source == "mountpoint-s3") return Upload::kAtSync;
    if (type == "fuse.rclone") return Upload::kOnceLeftAlone;
  }
  return Upload::kAtClose;
}

}  // namespace

void look_up_mount(Folder& folder) {
  struct statfs system{};
  struct stat status{};
  for (auto path = folder.path();
       ::statfs(path.c_str(), &system) != 0 || ::stat(path.c_str(), &status) != 0;
       path = path.parent_path()) {
    if (!path.has_relative_path()) return;
  }
  folder.mount = mount_of(static_cast<uint32_t>(system.f_type), status.st_dev);
  if (folder.mount == Mount::kFuse) folder.upload = upload_of(status.st_dev);
}

}  // namespace tfeventd::store
