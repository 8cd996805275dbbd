#include "store/in_place_files.h"

#include "os/error.h"
#include "store/entries.h"

namespace tfeventd::store {

void InPlaceFiles::write(const Folder& folder, const SideFilePiece& piece, const TakeNote& note) {
  piece.append_once ? append(folder, piece, note) : write_piece(folder, piece);
}

void InPlaceFiles::write_piece(const Folder& folder, const SideFilePiece& piece) {
  constexpr size_t kMostOpen = 8;
  const std::pair key(folder.relative, piece.transfer);
  auto earlier = unfinished_.extract(key);
  std::unique_ptr<File> file = earlier ? std::move(earlier.mapped().file) : nullptr;
  if (piece.offset == 0) {
    file.reset();
    file = create(disk_, folder, piece.name);
    if (!file) file = disk_.open(folder, piece.name, Disk::Mode::kReplace);
    if (!file) os::fail(EISDIR);
  } else if (!file) {
    file = disk_.open(folder, piece.name, Disk::Mode::kWrite);
    if (!file || file->status().size < piece.offset) os::fail(ENODATA);
  }
  Unfinished& entry = unfinished_[key] = {piece.name};
  write_at(*file, piece.offset, piece.data);
  if (!piece.last && unfinished_.size() <= kMostOpen) {
    entry.file = std::move(file);
    return;
  }
  file->sync();
  file->check_writes();
  if (!piece.last) return;
  unfinished_.erase(key);
  disk_.sync_folder(folder);
}

void InPlaceFiles::append(const Folder& folder, const SideFilePiece& piece, const TakeNote& note) {
  std::string text;
  if (disk_.status(folder, piece.name)) {
    try {
      const auto file = append_piece(disk_, folder, piece, note);
      // Emptying the file would put all other entries at risk, so that is the last resort.
      if (!file) return rewrite_appended(disk_, folder, piece.name, {piece.data.gather()});
      file->sync();
      return file->check_writes();
    } catch (const std::system_error& error) {
      if (!may_mean_write_once(error.code())) throw;
    }
    if (const auto file = disk_.open(folder, piece.name, Disk::Mode::kRead)) text = read_all(*file);
  }
  const std::string before = text;
  add_entry(piece.data.gather(), piece.name, text);
  if (!text.empty() && text == before) return;
  write_piece(folder, {.name = piece.name, .data = Bytes(text), .last = true});
}

void InPlaceFiles::discard(const Folder& folder, uint64_t transfer) {
  auto entry = unfinished_.extract({folder.relative, transfer});
  if (!entry) return;
  entry.mapped().file.reset();
  disk_.remove(folder, entry.mapped().name);
}

}  // namespace tfeventd::store
