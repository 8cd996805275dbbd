#pragma once

#include <optional>

#include "reading/folder.h"

namespace tfeventd::reading {

// A run's event files, and which of them only continue another. A file and those that continue it
// are a chain, which is read as if it were one file. For one thread at a time.
class RunFiles {
 public:
  static constexpr uint32_t kNone = UINT32_MAX;

  struct File {
    ListedFile listed;
    uint64_t done = 0;  // How far it has been read.
    uint32_t rank = 0;  // Its place in the latest listing.
    // In its chain.
    uint32_t previous = kNone;
    uint32_t next = kNone;
    std::optional<std::string> continues;
    bool has_known_version = false;
    bool is_stub = false;  // It lacks even that, as after a power cut, so nothing continues it.
  };

  // Takes a new listing. False if that does not only add to the chains, so that what was read no
  // longer holds: a file is gone or has shrunk, or something has come into the middle of a chain.
  bool update(const std::vector<ListedFile>& listing);

  // The first file of each chain, in the order of the listing.
  const std::vector<uint32_t>& chains() const { return chains_; }

  // A file keeps its number, and along a chain the numbers rise.
  size_t size() const { return files_.size(); }
  File& operator[](uint32_t number) { return files_[number]; }
  const File& operator[](uint32_t number) const { return files_[number]; }

 private:
  bool link(const std::vector<uint32_t>& numbers, size_t known);

  std::vector<File> files_;
  std::vector<uint32_t> chains_;
};

}  // namespace tfeventd::reading
