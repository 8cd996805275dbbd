#include "store/disk/posix_disk.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <cstdio>
#include <thread>

#include "record/event_file_name.h"
#include "store/disk/folder_walk.h"
#include "store/disk/mounts.h"
#include "store/disk/user_folders.h"

namespace tfeventd::store {
namespace {

template <typename Call>
auto retrying(Call call) {
  auto result = call();
  while (result < 0 && errno == EINTR) result = call();
  return result;
}

// Some file systems cannot sync at all.
void check_sync(int result) {
  if (result != 0 && errno != EINVAL && errno != EOPNOTSUPP && errno != ENOSYS) os::fail();
}

void sync_entries(int folder) {
  check_sync(retrying([&] { return ::fsync(folder); }));
}

// Asks for no times: on NFS that would write back the file's dirty pages.
std::optional<FileStatus> status_at(int folder, const char* name, int flags) {
  struct statx status{};
  if (::statx(folder, name, flags | AT_STATX_DONT_SYNC, STATX_TYPE | STATX_INO | STATX_SIZE,
              &status) == 0) {
    if (!S_ISREG(status.stx_mode)) return std::nullopt;
    return FileStatus{status.stx_ino, status.stx_size};
  }
  // Without statx, glibc answers EINVAL to our flags, and an old container's filter EPERM.
  if (struct stat old{}; (errno == ENOSYS || errno == EINVAL || errno == EPERM) &&
                         ::fstatat(folder, name, &old, flags) == 0) {
    if (!S_ISREG(old.st_mode)) return std::nullopt;
    return FileStatus{old.st_ino, static_cast<uint64_t>(old.st_size)};
  }
  if (errno != ENOENT && errno != ENOTDIR && errno != ESTALE) os::fail();
  return std::nullopt;
}

class PosixFile : public File {
 public:
  explicit PosixFile(os::Fd fd) : fd_(std::move(fd)) {}

  size_t write(uint64_t offset, std::string_view bytes) override {
    if (offset != position_ && ::lseek(fd_.get(), static_cast<off_t>(offset), SEEK_SET) < 0)
      os::fail();
    position_ = offset;
    const ssize_t written =
        retrying([&] { return ::write(fd_.get(), bytes.data(), bytes.size()); });
    if (written <= 0) os::fail(written == 0 ? EIO : errno);
    position_ += static_cast<uint64_t>(written);
    return static_cast<size_t>(written);
  }

  size_t read(uint64_t offset, std::span<char> into) override {
    const ssize_t got = retrying(
        [&] { return ::pread(fd_.get(), into.data(), into.size(), static_cast<off_t>(offset)); });
    if (got < 0) os::fail();
    return static_cast<size_t>(got);
  }

  void sync() override {
    check_sync(retrying([&] { return ::fdatasync(fd_.get()); }));
  }

  void check_writes() override {
    // Every close() flushes, not only the last. With no descriptor to spare, the sync will tell.
    const int copy = ::fcntl(fd_.get(), F_DUPFD_CLOEXEC, 0);
    if (copy >= 0 && ::close(copy) != 0 && errno != EINTR) os::fail();
  }

  FileStatus status() override {
    const auto found = status_at(fd_.get(), "", AT_EMPTY_PATH);
    if (!found) os::fail(ESTALE);
    return *found;
  }

  void lock() override {
    const struct flock whole{.l_type = F_WRLCK, .l_whence = SEEK_SET};
    retrying([&] { return ::fcntl(fd_.get(), F_OFD_SETLKW, &whole); });
  }

  void truncate(uint64_t size) override {
    if (retrying([&] { return ::ftruncate(fd_.get(), static_cast<off_t>(size)); }) != 0) os::fail();
  }

 private:
  os::Fd fd_;
  uint64_t position_ = 0;
};

os::Fd open_folder(const os::Fd& at, const char* name, int access) {
  os::Fd folder(::openat(at.get(), name, access | O_DIRECTORY | O_CLOEXEC));
  if (!folder) os::fail();
  return folder;
}

struct stat status_of(const os::Fd& file) {
  struct stat status{};
  if (::fstat(file.get(), &status) != 0) os::fail();
  return status;
}

bool may(const os::Fd& folder, int access) {
  return ::faccessat(folder.get(), ".", access, AT_EACCESS) == 0 || errno != EACCES;
}

}  // namespace

Folder PosixDisk::resolve(const Folder& folder) {
  Folder resolved = folder;
  if (folder.user) resolved.root /= user_folder_name(*folder.user);
  resolved.relative = walk_to(resolved, false).relative;
  resolved.root = std::filesystem::weakly_canonical(resolved.root);
  look_up_mount(resolved);
  return resolved;
}

std::vector<std::string> PosixDisk::list(const Folder& folder) {
  const os::Fd at = walk_to(folder, false).folder;
  if (!at) return {};
  os::Fd readable = open_folder(at, ".", O_RDONLY);
  const auto close = [](DIR* open) { ::closedir(open); };
  const std::unique_ptr<DIR, decltype(close)> entries(::fdopendir(readable.get()), close);
  if (!entries) os::fail();
  readable.release();
  std::vector<std::string> names;
  for (errno = 0; const dirent* entry = ::readdir(entries.get()); errno = 0) {
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..") names.emplace_back(name);
  }
  if (errno != 0) os::fail();
  return names;
}

std::unique_ptr<File> PosixDisk::open(const Folder& folder, const std::string& name, Mode mode) {
  Folder own = folder;
  if (folder.user && mode == Mode::kCreate) own.umask = prepare_user_folder(folder);
  const os::Fd at = walk_to(own, mode == Mode::kCreate).folder;
  if (!at) return nullptr;
  // Emptying comes before the check for hard links below.
  if (struct stat status{}; mode == Mode::kReplace && folder.user &&
                            ::fstatat(at.get(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW) == 0 &&
                            status.st_nlink > 1) {
    os::fail(EINVAL);
  }
  const int access = mode == Mode::kCreate    ? O_WRONLY | O_CREAT | O_EXCL
                     : mode == Mode::kReplace ? O_WRONLY | O_TRUNC
                     : mode == Mode::kWrite   ? O_WRONLY
                     : mode == Mode::kAppend  ? O_RDWR | O_APPEND
                                              : O_RDONLY;
  // O_NONBLOCK, so that a pipe in the file's place cannot hold the call.
  os::Fd fd(retrying([&] {
    return ::openat(at.get(), name.c_str(), access | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC,
                    mode == Mode::kCreate ? 0666 & ~umask_in(at, own.umask) : 0);
  }));
  if (!fd) {
    const bool no_such_file =
        errno == ENOENT || errno == ELOOP || errno == ENXIO || errno == EISDIR;
    if (mode == Mode::kCreate || !no_such_file) os::fail();
    return nullptr;
  }
  if (mode == Mode::kCreate) {
    const os::Lock lock(mutex_);
    ++files_made_;
    synced_.clear();
  } else if (!status_at(fd.get(), "", AT_EMPTY_PATH)) {
    return nullptr;
  }
  // A user could make a hard link to a file that only the daemon may read or write. An event file
  // is known by its inode instead, so that a backup with hard links does not disturb it.
  if (struct stat status{}; folder.user && !record::is_event_file_name(name) &&
                            (::fstat(fd.get(), &status) != 0 || status.st_nlink > 1)) {
    os::fail(EINVAL);
  }
  return std::make_unique<PosixFile>(std::move(fd));
}

std::optional<FileStatus> PosixDisk::status(const Folder& folder, const std::string& name) {
  // This runs before every write, so it is spared the walk where a link cannot lead outside.
  if (!folder.in_logdir())
    return status_at(AT_FDCWD, (folder.path() / name).c_str(), AT_SYMLINK_NOFOLLOW);
  const os::Fd at = walk_to(folder, false).folder;
  return at ? status_at(at.get(), name.c_str(), AT_SYMLINK_NOFOLLOW) : std::nullopt;
}

void PosixDisk::sync_folder(const Folder& folder) {
  const os::Fd start = walk_to(folder, false).folder;
  if (!start) return;
  const os::Fd own = open_folder(start, ".", O_RDONLY);
  sync_entries(own.get());
  // Up to the top of this file system.
  struct stat below = status_of(own);
  for (os::Fd at = open_folder(own, "..", O_PATH);; at = open_folder(at, "..", O_PATH)) {
    const struct stat here = status_of(at);
    if (here.st_dev != below.st_dev || here.st_ino == below.st_ino) return;
    sync_unless_done(at, {here.st_dev, here.st_ino}, own);
    below = here;
  }
}

void PosixDisk::sync_unless_done(const os::Fd& folder, FolderId id, const os::Fd& any_file) {
  os::Lock lock(mutex_);
  if (synced_.contains(id)) return;
  const uint64_t files_before = files_made_;
  lock.unlock();
  // A folder that we may not read cannot be synced by itself. Unless we may write to it, it holds
  // nothing that we made.
  if (may(folder, R_OK)) {
    sync_entries(open_folder(folder, ".", O_RDONLY).get());
  } else if (may(folder, W_OK)) {
    check_sync(::syncfs(any_file.get()));
  }
  lock.lock();
  if (files_made_ == files_before) synced_.insert(id);
}

void PosixDisk::rename(const Folder& folder, const std::string& from, const std::string& to) {
  const os::Fd at = walk_to(folder, false).folder;
  if (!at) os::fail(ENOENT);
  if (::renameat(at.get(), from.c_str(), at.get(), to.c_str()) != 0) os::fail();
}

void PosixDisk::remove(const Folder& folder, const std::string& name) {
  const os::Fd at = walk_to(folder, false).folder;
  if (at && ::unlinkat(at.get(), name.c_str(), 0) != 0 && errno != ENOENT) os::fail();
}

// A lock on a folder needs nothing of a FUSE mount. Users lock folders too, as with flock(1) around
// a job, so it is not waited for long.
os::Fd PosixDisk::lock_folder(const Folder& folder) {
  using namespace std::chrono_literals;
  const os::Fd at = walk_to(folder, false).folder;
  if (!at) return {};
  os::Fd own = open_folder(at, ".", O_RDONLY);
  for (const auto limit = Clock::now() + 10s; ::flock(own.get(), LOCK_EX | LOCK_NB) != 0 &&
                                              errno == EWOULDBLOCK && Clock::now() < limit;) {
    std::this_thread::sleep_for(5ms);
  }
  return own;
}

}  // namespace tfeventd::store
