#include "queue/named_rings.h"

#include <dirent.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include <charconv>
#include <cstdlib>
#include <memory>
#include <string>

#include "queue/ring_layout.h"

namespace tfeventd::queue {
namespace {

// Data loaders need this memory too, and a container often has only 64 MB of it.
constexpr uint64_t kFreeForEachByte = 3;
constexpr uint64_t kMostNamedBytes = uint64_t{4} << 30;

constexpr struct flock kHold{
    .l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = kHolderByte, .l_len = 1};

// A process's id and a random part follow. A daemon never sees a ring of another layout.
std::string name_prefix() {
  return "tfeventd-ring-" + std::to_string(kRingLayoutVersion) + '-' + std::to_string(::geteuid()) +
         '-';
}

uint64_t bytes_of_own_rings(const std::filesystem::path& folder) {
  uint64_t bytes = 0;
  for (const NamedRing& ring : named_rings(folder)) {
    struct stat status{};
    if (::lstat(ring.path.c_str(), &status) != 0 || status.st_uid != ::geteuid()) continue;
    bytes += static_cast<uint64_t>(status.st_blocks) * 512;
  }
  return bytes;
}

}  // namespace

std::filesystem::path ring_folder() {
  const char* chosen = std::getenv("TFEVENTD_SHM");
  return chosen != nullptr && *chosen == '/' ? chosen : "/dev/shm";
}

std::vector<NamedRing> named_rings(const std::filesystem::path& folder) {
  const auto close = [](DIR* open) { ::closedir(open); };
  const std::unique_ptr<DIR, decltype(close)> entries(::opendir(folder.c_str()), close);
  const std::string prefix = name_prefix();
  std::vector<NamedRing> rings;
  while (const dirent* entry = entries ? ::readdir(entries.get()) : nullptr) {
    const std::string_view name = entry->d_name;
    if (!name.starts_with(prefix)) continue;
    NamedRing& ring = rings.emplace_back(NamedRing{folder / name, entry->d_ino | kNamedIdentity});
    std::from_chars(name.begin() + prefix.size(), name.end(), ring.pid);
  }
  return rings;
}

os::Fd open_own(const NamedRing& ring) {
  os::Fd file(::open(ring.path.c_str(), O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
  struct stat status{};
  const bool is_own = file && ::fstat(file.get(), &status) == 0 && S_ISREG(status.st_mode) &&
                      status.st_uid == ::geteuid() && (status.st_mode & 022) == 0 &&
                      ::fcntl(file.get(), F_GET_SEALS) >= 0;
  return is_own ? std::move(file) : os::Fd();
}

bool is_held(const os::Fd& ring) {
  struct flock other = kHold;
  return ::fcntl(ring.get(), F_OFD_GETLK, &other) == 0 && other.l_type != F_UNLCK;
}

bool try_to_hold(const os::Fd& ring) {
  struct stat status{};
  // Its last holder may have finished with it just now.
  return ::fcntl(ring.get(), F_OFD_SETLK, &kHold) == 0 && ::fstat(ring.get(), &status) == 0 &&
         status.st_nlink > 0;
}

os::Fd make_draft(const std::filesystem::path& folder, uint64_t greatest_bytes,
                  std::filesystem::path& path) {
  struct statfs system{};
  if (folder.empty() || ::statfs(folder.c_str(), &system) != 0 || system.f_type != TMPFS_MAGIC ||
      system.f_bavail * static_cast<uint64_t>(system.f_bsize) < kFreeForEachByte * greatest_bytes ||
      bytes_of_own_rings(folder) > kMostNamedBytes) {
    return {};
  }
  // A daemon that comes between the making and the lock takes the draft for a dead job's.
  for (int attempt = 0; attempt < 3; ++attempt) {
    std::string name = folder / (name_prefix() + std::to_string(::getpid()) + "-XXXXXX.new");
    os::Fd file(::mkostemps(name.data(), 4, O_CLOEXEC));
    if (!file) break;
    if (::fchmod(file.get(), 0600) == 0 && try_to_hold(file)) {
      path = name;
      return file;
    }
    ::unlink(name.c_str());
  }
  return {};
}

}  // namespace tfeventd::queue
