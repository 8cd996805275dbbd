#include "store/in_place_files.h"

#include <spdlog/fmt/fmt.h>

#include "os/error.h"
#include "record/crc32c.h"
#include "store/entries.h"

namespace tfeventd::store {
namespace {

// A spare holds what a file is being overwritten with, and then a seal that shows it to be whole.
std::string spare_of(const std::string& name) {
  return fmt::format(".tfeventd-spare.{:08x}", record::crc32c(name));
}

constexpr size_t kSealBytes = 8;

std::string seal_of(std::string_view text) {
  return fmt::format("{:08x}", record::mask(record::crc32c(text)));
}

}  // namespace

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
  const os::Fd turn = disk_.lock_folder(folder);
  finish_overwriting(folder, piece.name);
  if (!disk_.status(folder, piece.name)) return put(folder, piece.name, piece.data.gather());
  try {
    const auto file = append_piece(disk_, folder, piece, note);
    if (!file) return rewrite_appended(disk_, folder, piece.name, {piece.data.gather()});
    file->sync();
    return file->check_writes();
  } catch (const std::system_error& error) {
    if (!may_mean_write_once(error.code())) throw;
  }
  const std::string before = read(folder, piece.name);
  std::string text = before;
  const std::string entry = piece.data.gather();
  if (!piece.replaces_entry && !place_of(entry, piece.name, text).empty()) return;
  add_entry(entry, piece.name, text);
  if (text != before) overwrite(folder, piece.name, text);
}

// That empties the file first, so a failure or a kill would cost all of its entries.
void InPlaceFiles::overwrite(const Folder& folder, const std::string& name, std::string_view text) {
  put(folder, spare_of(name), std::string(text) + seal_of(text));
  put(folder, name, text);
  drop_spare(folder, name);
}

void InPlaceFiles::finish_overwriting(const Folder& folder, const std::string& name) {
  const std::string spare = read(folder, spare_of(name));
  if (spare.empty()) return;
  const std::string text = spare.substr(0, spare.size() - std::min(spare.size(), kSealBytes));
  if (spare.ends_with(seal_of(text))) {
    // If it is no start of that text, it was never emptied, or somebody has written it since.
    const std::string found = read(folder, name);
    if (found != text && text.starts_with(found)) put(folder, name, text);
  }
  drop_spare(folder, name);
}

void InPlaceFiles::drop_spare(const Folder& folder, const std::string& name) {
  try {
    disk_.remove(folder, spare_of(name));
  } catch (const std::system_error& error) {
    if (!is_denial(error.code())) throw;
    put(folder, spare_of(name), "");  // A bucket may allow overwriting, and no deleting.
  }
}

void InPlaceFiles::put(const Folder& folder, const std::string& name, std::string_view text) {
  write_piece(folder, {.name = name, .data = Bytes(text), .last = true});
}

std::string InPlaceFiles::read(const Folder& folder, const std::string& name) {
  const auto file = disk_.open(folder, name, Disk::Mode::kRead);
  return file ? read_all(*file) : "";
}

void InPlaceFiles::discard(const Folder& folder, uint64_t transfer) {
  auto entry = unfinished_.extract({folder.relative, transfer});
  if (!entry) return;
  entry.mapped().file.reset();
  disk_.remove(folder, entry.mapped().name);
}

}  // namespace tfeventd::store
