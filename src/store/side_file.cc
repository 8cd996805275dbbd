#include "store/side_file.h"

#include <spdlog/fmt/fmt.h>

#include <cerrno>
#include <condition_variable>
#include <mutex>
#include <set>

#include "os/error.h"

namespace tfeventd::store {
namespace {

// Lets one thread at a time read, extend and replace a file, without holding up other files.
class PathLock {
 public:
  explicit PathLock(std::string path) : path_(std::move(path)) {
    std::unique_lock lock(mutex_);
    freed_.wait(lock, [this] { return locked_.insert(path_).second; });
  }
  ~PathLock() {
    const std::lock_guard lock(mutex_);
    locked_.erase(path_);
    freed_.notify_all();
  }

 private:
  static inline std::mutex mutex_;
  static inline std::condition_variable freed_;
  static inline std::set<std::string> locked_;
  const std::string path_;
};

std::string read_small_file(Disk& disk, const Folder& folder, const std::string& name) {
  constexpr uint64_t kLargest = 16 << 20;
  const auto file = disk.open(folder, name, Disk::Mode::kRead);
  if (!file) return {};
  const uint64_t size = file->status().size;
  if (size > kLargest) os::fail(EMSGSIZE);
  std::string text(size, '\0');
  size_t done = 0;
  while (const size_t got = file->read(done, std::span(text).subspan(done))) done += got;
  text.resize(done);
  return text;
}

bool contains(std::string_view text, const SideFilePiece& piece) {
  if (piece.size() > text.size()) return false;
  std::string wanted;
  piece.for_each_part([&](std::string_view part) { wanted += part; });
  return text.find(wanted) != std::string_view::npos;
}

// Writes `before` and then the piece's data.
void write_piece(Disk& disk, const Folder& folder, const SideFilePiece& piece,
                 std::string_view before, uint64_t offset, bool last) {
  const uint64_t bytes = before.size() + piece.size();
  const std::string partial = fmt::format(".tfeventd-partial.{:016x}", piece.transfer);
  if (offset == 0) disk.remove(folder, partial);
  auto file = disk.open(folder, partial, offset == 0 ? Disk::Mode::kCreate : Disk::Mode::kWrite);
  if (!file) {
    const auto finished = disk.status(folder, piece.name);
    if (!last || !finished || finished->size != offset + bytes) os::fail(ENODATA);
    return disk.sync_folder(folder);
  }
  if (file->status().size < offset) os::fail(ENODATA);
  file->expect(bytes);
  const PieceSink append = appending_to(*file, offset);
  append(before);
  piece.for_each_part(append);
  // Each piece is synced while the client still holds it, since a failure may show only now.
  file->sync();
  if (!last) return;
  disk.rename(folder, partial, piece.name);
  disk.sync_folder(folder);
}

}  // namespace

void write_side_file(Disk& disk, const Folder& run, const SideFilePiece& piece) {
  Folder folder = run;
  folder.relative = (std::filesystem::path(run.relative) / piece.folder).string();
  if (!piece.append_once) return write_piece(disk, folder, piece, {}, piece.offset, piece.last);
  const PathLock lock(folder.path() / piece.name);
  const std::string text = read_small_file(disk, folder, piece.name);
  // An earlier attempt may have failed between its rename and this sync.
  if (contains(text, piece)) return disk.sync_folder(folder);
  write_piece(disk, folder, piece, text, 0, true);
}

}  // namespace tfeventd::store
