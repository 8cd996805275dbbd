#include "store/side_files.h"

namespace tfeventd::store {

void SideFiles::write(const Folder& run, const SideFilePiece& piece, const TakeNote& note) {
  const Folder folder = below(run, piece.folder);
  if (folder.mount == Mount::kFuse) {
    const os::Lock lock(mutex_);
    in_place_.write(folder, piece, note);
  } else if (!piece.append_once) {
    put(folder, piece);
  } else if (const Appended outcome = append(folder, piece, note); outcome == Appended::kNoCopy) {
    sync_one(run, {piece.folder, piece.name});
  } else if (outcome == Appended::kNotAtAll) {
    // The new file is safe from a power cut at once, so the files that it names must be before it.
    sync(run, [] {}, [](const auto&, std::error_code cause) { throw std::system_error(cause); });
    const os::Lock lock(mutex_);
    rewrite_appended(disk_, folder, piece.name, {piece.data.gather()});
  }
}

void SideFiles::discard(const Folder& folder, uint64_t transfer) {
  if (folder.mount != Mount::kFuse) return discard_pieces(disk_, folder, transfer);
  const os::Lock lock(mutex_);
  in_place_.discard(folder, transfer);
}

SideFiles::Appended SideFiles::append(const Folder& folder, const SideFilePiece& piece,
                                      const TakeNote& note) {
  const os::Lock lock(mutex_);
  const auto file = append_piece(disk_, folder, piece, note);
  if (!file) return Appended::kNotAtAll;
  Unsynced& entry = entry_for({piece.folder, piece.name}, true);
  try {
    file->check_writes();
  } catch (const std::system_error&) {
    entry.sync_failed = true;
    throw;
  }
  return keep_copy(entry, piece.data) ? Appended::kWithCopy : Appended::kNoCopy;
}

void SideFiles::put(const Folder& folder, const SideFilePiece& piece) {
  const Name name{piece.folder, piece.name};
  const os::Lock lock(mutex_);
  // A power cut may empty a file that was renamed before its sync, so that must replace no other.
  const bool is_new = piece.offset == 0 && piece.last && !disk_.status(folder, piece.name);
  if (is_new) forget(name);
  const bool waits = is_new && keep_copy(entry_for(name, false), piece.data);
  write_piece(disk_, folder, piece, !waits);
  if (piece.last && !waits) forget(name);
}

bool SideFiles::keep_copy(Unsynced& entry, const Bytes& data) {
  constexpr uint64_t kBookkeepingBytes = 1024;
  if (!retention_.reserve(data.size() + kBookkeepingBytes)) return false;
  entry.reserved_bytes += data.size() + kBookkeepingBytes;
  entry.copies.push_back(data.gather());
  return true;
}

SideFiles::Unsynced& SideFiles::entry_for(const Name& name, bool appended) {
  Unsynced& entry = unsynced_[name];
  entry.appended = appended;
  entry.version = ++last_version_;
  any_unsynced_ = true;
  return entry;
}

void SideFiles::forget(const Name& name) {
  if (const auto entry = unsynced_.extract(name))
    retention_.give_back(entry.mapped().reserved_bytes);
  any_unsynced_ = !unsynced_.empty();
}

void SideFiles::sync(const Folder& run, const std::function<void()>& synced_one,
                     const GaveUp& gave_up) {
  if (!needs_sync()) return;
  std::vector<Name> names;
  {
    // Appended files last: they are indexes, such as the projector's, of the others.
    const os::Lock lock(mutex_);
    for (const bool appended : {false, true}) {
      for (const auto& [name, entry] : unsynced_) {
        if (entry.appended == appended) names.push_back(name);
      }
    }
  }
  for (const Name& name : names) {
    try {
      sync_one(run, name);
    } catch (const std::system_error& error) {
      if (!is_about_the_name(error.code()) && error.code() != std::errc::permission_denied) throw;
      gave_up(std::filesystem::path(name.first) / name.second, error.code());
      const os::Lock lock(mutex_);
      forget(name);
    }
    synced_one();
  }
}

void SideFiles::sync_one(const Folder& run, const Name& name) {
  const Folder folder = below(run, name.first);
  const os::Lock sync_lock(sync_mutex_);
  os::Lock lock(mutex_);
  auto found = unsynced_.find(name);
  if (found == unsynced_.end()) return;
  const auto file = disk_.open(folder, name.second, Disk::Mode::kRead);
  if (const Unsynced& entry = found->second; file && entry.sync_failed) {
    if (entry.appended) {
      rewrite_appended(disk_, folder, name.second, entry.copies);
    } else if (!entry.copies.empty()) {
      write_piece(disk_, folder,
                  {.name = name.second, .data = Bytes(entry.copies[0]), .last = true}, true);
    }
    return forget(name);
  }

  const uint64_t version = found->second.version;
  lock.unlock();
  std::error_code failure;
  try {
    if (file) file->sync();
  } catch (const std::system_error& error) {
    failure = error.code();
  }
  if (file && !failure) disk_.sync_folder(folder);
  lock.lock();
  found = unsynced_.find(name);
  if (found == unsynced_.end()) return;
  if (failure) {
    found->second.sync_failed = true;
    throw std::system_error(failure);
  }
  if (found->second.version == version) forget(name);
}

}  // namespace tfeventd::store
