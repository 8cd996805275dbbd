#pragma once

#include <fcntl.h>
#include <sys/stat.h>

#include <atomic>
#include <filesystem>
#include <string>

namespace tfeventd::os {

// Where a path leads, as far as it exists.
struct Place {
  std::filesystem::path path = "/";  // Without symbolic links.
  size_t mount_depth = 0;            // How many of its names lead to the top of its mount.
  // Differs between two containers that mean different folders by this path. Empty if not known.
  std::string mount;
};

// Follows an absolute path, name by name. It takes as long as the file systems like; meanwhile
// `names_begun` counts the names. Before Linux 5.8 it sees only mounts of another device.
inline Place place_of(const std::filesystem::path& path,
                      std::atomic<size_t>* names_begun = nullptr) {
  struct Walk {
    void begin_at_root() {
      place = {};
      depth = 0;
      look();
    }

    void follow(const std::filesystem::path& names) {
      for (const auto& name : names) step(name);
    }

    void step(const std::filesystem::path& name) {
      constexpr int kMostLinks = 40;
      if (name.empty() || name == ".") return;
      const std::filesystem::path before = place.path;
      if (name == "/") return begin_at_root();
      if (name == "..") return follow(before.parent_path());
      place.path /= name;
      ++depth;
      if (!look() || ++links > kMostLinks) return;
      std::error_code failed;
      const auto target = std::filesystem::read_symlink(place.path, failed);
      if (!failed) follow(before / target);
    }

    // Returns whether it is a link.
    bool look() {
      constexpr uint64_t kMountRoot = 0x2000;  // STATX_ATTR_MOUNT_ROOT, which older headers lack.
      struct statx found{};
      if (::statx(AT_FDCWD, place.path.c_str(), AT_SYMLINK_NOFOLLOW,
                  STATX_TYPE | STATX_INO | STATX_BTIME, &found) != 0) {
        return false;
      }
      if (S_ISLNK(found.stx_mode)) return true;
      const auto here = std::pair(found.stx_dev_major, found.stx_dev_minor);
      if (depth > 0 && here == device && (found.stx_attributes & kMountRoot) == 0) return false;
      device = here;
      if ((found.stx_mask & STATX_BTIME) == 0) found.stx_btime = {};
      // A disk may come back as another device, and is then known by when its top was made.
      const bool is_dated_disk = here.first != 0 && found.stx_btime.tv_sec != 0;
      place.mount_depth = depth;
      place.mount = std::to_string(depth) + ' ' + std::to_string(found.stx_ino) + ' ' +
                    std::to_string(found.stx_btime.tv_sec) + '.' +
                    std::to_string(found.stx_btime.tv_nsec);
      if (!is_dated_disk) {
        place.mount += ' ' + std::to_string(here.first) + ':' + std::to_string(here.second);
      }
      return false;
    }

    Place place;
    size_t depth = 0;
    int links = 0;
    std::pair<uint32_t, uint32_t> device;
  } walk;

  for (const auto& name : path) {
    if (names_begun != nullptr) ++*names_begun;
    walk.step(name);
  }
  return walk.place;
}

// Stands for Place::mount where the file system did not answer: the same for processes that see
// the same mounts.
inline std::string view_of_mounts() {
  struct stat space{};
  ::stat("/proc/self/ns/mnt", &space);
  return "view " + std::to_string(space.st_ino) + ' ' + place_of("/").mount;
}

}  // namespace tfeventd::os
