// Writes a file beside a run's event files, such as the projector's. Writing a piece a second time,
// as after a failure or a restart, does no harm. For writer threads; failures throw
// std::system_error.
#pragma once

#include "store/disk/disk.h"
#include "store/records.h"

namespace tfeventd::store {

struct SideFilePiece {
  std::string folder;  // Under the run's; checked, and empty for the run's own.
  std::string name;
  Bytes data;
  uint64_t offset = 0;
  uint64_t transfer = 0;
  bool last = false;
  bool append_once = false;
  std::optional<uint64_t> torn_at{};  // Where an earlier try began to append it.
  bool replaces_entry = true;         // Else an entry of its name that is there stays.

  std::string path() const { return std::filesystem::path(folder) / name; }
};

// Null if the name is taken.
std::unique_ptr<File> create(Disk& disk, const Folder& folder, const std::string& name);
// Fails with EMSGSIZE for a file that is too large to append to.
std::string read_all(File& file);
void write_at(File& file, uint64_t offset, const Bytes& data);

Folder below(const Folder& run, const std::string& relative);

// Pieces gather under a hidden name, which the last one renames. If `durable`, the piece survives a
// power cut once this returns. Fails with ENODATA if earlier pieces are missing.
void write_piece(Disk& disk, const Folder& folder, const SideFilePiece& piece, bool durable);

// Removes the pieces of a file whose last will never come.
void discard_pieces(Disk& disk, const Folder& folder, uint64_t transfer);

// Adds the piece to the file's end unless the file holds it already, under a lock that other
// daemons respect. Returns the file, not synced, or null if the piece takes another entry's place,
// for which the file has to be rewritten.
std::unique_ptr<File> append_piece(Disk& disk, const Folder& folder, const SideFilePiece& piece,
                                   const TakeNote& note);

// Durably replaces a file by what it holds now, with each of `appended` added.
void rewrite_appended(Disk& disk, const Folder& folder, const std::string& name,
                      const std::vector<std::string>& appended);

}  // namespace tfeventd::store
