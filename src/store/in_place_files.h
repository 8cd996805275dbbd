#pragma once

#include <map>

#include "store/side_file.h"

namespace tfeventd::store {

// Writes side files on a FUSE mount, with no more than a bucket can do: each under its own name, in
// one pass, and synced at its end. A bucket shows it only then. For one writer thread at a time;
// failures throw std::system_error.
class InPlaceFiles {
 public:
  explicit InPlaceFiles(Disk& disk) : disk_(disk) {}

  void write(const Folder& folder, const SideFilePiece& piece, const TakeNote& note);

  // Removes a file whose last piece will never come.
  void discard(const Folder& folder, uint64_t transfer);

 private:
  struct Unfinished {
    std::string name;
    std::unique_ptr<File> file;  // Null if it has to be opened again.
  };

  void write_piece(const Folder& folder, const SideFilePiece& piece);
  void append(const Folder& folder, const SideFilePiece& piece, const TakeNote& note);
  void overwrite(const Folder& folder, const std::string& name, std::string_view text);
  void finish_overwriting(const Folder& folder, const std::string& name);
  void drop_spare(const Folder& folder, const std::string& name);
  void put(const Folder& folder, const std::string& name, std::string_view text);
  std::string read(const Folder& folder, const std::string& name);

  Disk& disk_;
  std::map<std::pair<std::string, uint64_t>, Unfinished> unfinished_;  // By folder and transfer.
};

}  // namespace tfeventd::store
