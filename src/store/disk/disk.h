// Everything that the daemon asks of a file system, so that a test can fail any call and throw away
// what was not synced. Any call may block for as long as the file system likes, and any thread but
// the socket thread may make it. Failures throw std::system_error.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include "os/fd.h"
#include "record/bytes.h"

namespace tfeventd::store {

using Clock = std::chrono::steady_clock;

// What kind of file system a folder is on.
enum class Mount {
  kLocal,
  // NFS, Lustre and whatever else is not known to be local. It may report a failure only at close,
  // and keeps a folder alive while a deleted file in it is open.
  kNetwork,
  // Often a bucket. It may upload a whole file at each close or sync, and take no write after
  // that. It may have no rename, and inode numbers that change.
  kFuse,
};

// When a FUSE mount sends a file to where it is kept.
enum class Upload {
  kAtSync,         // s3fs, Mountpoint for S3. After a close, s3fs would fetch the file again.
  kAtClose,        // gcsfuse 3, where a sync stores nothing, and whatever is not known.
  kOnceLeftAlone,  // rclone, whose cache drops the upload of a closed file that is written again.
};

// A folder that may not exist yet. No symbolic link leads a call out of `root`: that is EXDEV.
struct Folder {
  std::filesystem::path root;
  std::string relative;
  mode_t umask = 022;                // For what is made there, except under a default ACL.
  std::optional<uid_t> user{};       // With per_user: whose folder `root` is, once resolved.
  std::optional<gid_t> readers{};    // Of a user's folder, if not the daemon's own group.
  Mount mount = Mount::kLocal;       // Once resolved.
  Upload upload = Upload::kAtClose;  // Once resolved, on FUSE.

  // Else it is a directory that a job named.
  bool in_logdir() const { return root.has_relative_path(); }
  std::filesystem::path path() const { return relative.empty() ? root : root / relative; }
};

struct FileStatus {
  uint64_t inode = 0;
  uint64_t size = 0;

  bool operator==(const FileStatus&) const = default;
};

class File {
 public:
  virtual ~File() = default;

  // One write, which may take only the start of `bytes`. Returns how much it took, at least 1.
  virtual size_t write(uint64_t offset, std::string_view bytes) = 0;
  // Moves `offset` past what has arrived, also when it throws.
  void write_all(uint64_t& offset, const record::Bytes& bytes) {
    for (record::Bytes rest = bytes; rest.size() > 0;) {
      offset += rest.take(write(offset, rest.front())).size();
    }
  }
  // Announces the next writes, so that a quota can refuse them all before the first tears a record.
  virtual void expect(uint64_t /*bytes*/) {}
  // Returns 0 at the end.
  virtual size_t read(uint64_t offset, std::span<char> into) = 0;
  virtual void sync() = 0;
  // Reports what closing would: network file systems keep some errors until then.
  virtual void check_writes() = 0;
  virtual FileStatus status() = 0;

  // Only for side files. lock() waits for other processes that hold it, where the file system has
  // locks, and lasts until the file is destroyed.
  virtual void lock() = 0;
  virtual void truncate(uint64_t size) = 0;
};

class Disk {
 public:
  enum class Mode {
    kCreate,  // A new file, and the folders above it; EEXIST if the name is taken.
    kWrite,
    kRead,
    kAppend,   // To read, and to write at its end.
    kReplace,  // To write, once it is emptied.
  };

  virtual ~Disk() = default;

  // The same folder, named without symbolic links, and under its user's own if it has one. Makes
  // nothing.
  virtual Folder resolve(const Folder& folder) = 0;

  // The names in a folder; none if it does not exist.
  virtual std::vector<std::string> list(const Folder& folder) = 0;

  // A regular file. Null if it does not exist, unless the mode is kCreate.
  virtual std::unique_ptr<File> open(const Folder& folder, const std::string& name, Mode mode) = 0;

  // Nothing if the file does not exist.
  virtual std::optional<FileStatus> status(const Folder& folder, const std::string& name) = 0;

  // Makes the folder's entries, and the way to it, survive a power cut.
  virtual void sync_folder(const Folder& folder) = 0;

  // Only for side files and scratch files. Removing what does not exist is no error.
  virtual void rename(const Folder& folder, const std::string& from, const std::string& to) = 0;
  virtual void remove(const Folder& folder, const std::string& name) = 0;

  // Only for side files. Has this machine's daemons take turns, for as long as the result lasts.
  virtual os::Fd lock_folder(const Folder& /*folder*/) { return {}; }
};

// Whether an error says that a name cannot be used, and not that the disk is unwell.
inline bool is_about_the_name(std::error_code cause) {
  const int error = cause.value();
  return error == EXDEV || error == ENOTDIR || error == EISDIR || error == ELOOP ||
         error == ENAMETOOLONG || error == EILSEQ || error == EINVAL;
}

// Mounts on which a file takes no write once it is synced or closed have no one error for that.
inline bool may_mean_write_once(std::error_code cause) {
  const int error = cause.value();
  return cause.category() == std::generic_category() &&
         (error == EPERM || error == EBADF || error == EIO || error == ESPIPE || error == EINVAL ||
          error == EOPNOTSUPP || error == ENOSYS);
}

inline bool is_denial(std::error_code cause) {
  const int error = cause.value();
  return error == EACCES || error == EPERM || error == EROFS || error == ENOENT;
}

}  // namespace tfeventd::store
