#include "store/side_file.h"

#include <spdlog/fmt/fmt.h>

#include "os/error.h"
#include "store/entries.h"

namespace tfeventd::store {
namespace {

// An append reads the whole file, to see whether it is there already.
constexpr uint64_t kLargestAppendedFile = 16 << 20;
constexpr size_t kLongestEmbeddingEntry = 16 << 10;

std::string partial_name(uint64_t transfer) {
  return fmt::format(".tfeventd-partial.{:016x}", transfer);
}

// Makes the file if need be. Whoever held the lock may have replaced the file meanwhile, but on
// some mounts an inode's number changes by itself, so that is believed only a few times.
std::unique_ptr<File> open_locked(Disk& disk, const Folder& folder, const std::string& name) {
  for (int tries = 0; tries < 16; ++tries) {
    auto file = disk.open(folder, name, Disk::Mode::kAppend);
    if (!file) {
      // What is no regular file, such as a link, is not followed.
      if (!create(disk, folder, name) && !disk.status(folder, name)) disk.remove(folder, name);
      continue;
    }
    file->lock();
    const auto named = disk.status(folder, name);
    if (named && (named->inode == file->status().inode || tries > 4)) return file;
  }
  os::fail(EAGAIN);
}

}  // namespace

std::unique_ptr<File> create(Disk& disk, const Folder& folder, const std::string& name) {
  try {
    return disk.open(folder, name, Disk::Mode::kCreate);
  } catch (const std::system_error& error) {
    if (error.code().value() != EEXIST) throw;
    return nullptr;
  }
}

std::string read_all(File& file) {
  std::string text;
  for (size_t done = 0;;) {
    if (done > kLargestAppendedFile) os::fail(EMSGSIZE);
    if (done == text.size()) text.resize(std::max<size_t>(2 * done, 16 << 10));
    const size_t got = file.read(done, std::span(text).subspan(done));
    if (got == 0) return text.erase(done);
    done += got;
  }
}

void write_at(File& file, uint64_t offset, const Bytes& data) {
  file.expect(data.size());
  file.write_all(offset, data);
}

Folder below(const Folder& run, const std::string& relative) {
  Folder folder = run;
  folder.relative = (std::filesystem::path(run.relative) / relative).string();
  return folder;
}

void write_piece(Disk& disk, const Folder& folder, const SideFilePiece& piece, bool durable) {
  const std::string partial = partial_name(piece.transfer);
  auto file = piece.offset == 0 ? create(disk, folder, partial)
                                : disk.open(folder, partial, Disk::Mode::kWrite);
  if (!file && piece.offset == 0) {
    disk.remove(folder, partial);
    file = disk.open(folder, partial, Disk::Mode::kCreate);
  }
  if (!file) {
    const auto finished = disk.status(folder, piece.name);
    const uint64_t size = piece.offset + piece.data.size();
    if (!piece.last || !finished || finished->size != size) os::fail(ENODATA);
    return disk.sync_folder(folder);
  }
  if (piece.offset > 0 && file->status().size < piece.offset) os::fail(ENODATA);
  write_at(*file, piece.offset, piece.data);
  durable ? file->sync() : file->check_writes();
  if (!piece.last) return;
  disk.rename(folder, partial, piece.name);
  if (durable) disk.sync_folder(folder);
}

void discard_pieces(Disk& disk, const Folder& folder, uint64_t transfer) {
  disk.remove(folder, partial_name(transfer));
}

std::unique_ptr<File> append_piece(Disk& disk, const Folder& folder, const SideFilePiece& piece,
                                   const TakeNote& note) {
  auto file = open_locked(disk, folder, piece.name);
  std::string text = read_all(*file);
  // If the file ends in the piece's start, and not in all of it, an earlier try was cut off there.
  const uint64_t tail = text.size() - std::min(text.size(), piece.torn_at.value_or(UINT64_MAX));
  if (tail > 0 && tail < piece.data.size() &&
      text.ends_with(Bytes(piece.data).take(tail).gather())) {
    file->truncate(text.size() - tail);
    text.resize(text.size() - tail);
  }
  if (piece.data.size() <= std::max(text.size(), kLongestEmbeddingEntry)) {
    const std::string entry = piece.data.gather();
    const std::string_view place = place_of(entry, piece.name, text);
    if (place == entry || (!place.empty() && !piece.replaces_entry)) return file;
    if (!place.empty()) return nullptr;
  }

  file->expect(piece.data.size());
  uint64_t offset = text.size();
  note("", offset, piece.data.size(), 0);
  try {
    file->write_all(offset, piece.data);
  } catch (...) {
    // Half an entry would spoil the file for its readers, and for others who append.
    if (offset > text.size()) file->truncate(text.size());
    throw;
  }
  return file;
}

void rewrite_appended(Disk& disk, const Folder& folder, const std::string& name,
                      const std::vector<std::string>& appended) {
  const auto locked = open_locked(disk, folder, name);
  std::string text = read_all(*locked);
  for (const std::string& entry : appended) add_entry(entry, name, text);
  const uint64_t transfer = std::hash<std::string>()(name);
  try {
    write_piece(disk, folder,
                {.name = name, .data = Bytes(text), .transfer = transfer, .last = true}, true);
  } catch (const std::system_error&) {
    discard_pieces(disk, folder, transfer);
    throw;
  }
}

}  // namespace tfeventd::store
