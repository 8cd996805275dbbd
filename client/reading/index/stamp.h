// How the index tells that a file has changed, and whether it has only grown.
#pragma once

#include <span>

#include "reading/folder.h"

namespace tfeventd::reading::indexing {

struct Stamp {
  bool operator==(const Stamp& other) const {
    return name == other.name && bytes == other.bytes && modified == other.modified &&
           changed == other.changed;
  }

  std::string name;
  uint64_t bytes = 0;
  int64_t modified = 0;  // In nanoseconds.
  int64_t changed = 0;
  uint32_t ends = 0;  // See add_ends().
};

using Stamps = std::vector<Stamp>;

// As the files are now, without those that are gone. It opens none.
Stamps stamps_of(std::span<const ListedFile> files);

// Notes a checksum of each file's first and last bytes. That of a file which is as `before` is
// kept.
void add_ends(const std::filesystem::path& folder, Stamps& stamps, const Stamps& before);

uint64_t bytes_of(const Stamps& stamps);

enum class Change {
  kGrown,    // Each file is as it was or has been appended to, and there may be new ones.
  kTouched,  // Else, if a file was written to but has not grown, as in the middle of a write.
  kReplaced,
};

Change change_of(const std::filesystem::path& folder, const Stamps& before, const Stamps& now);

// If that ends, its stamp changes.
bool is_forbidden(const ListedFile& file);

std::vector<ListedFile> files_of(const std::filesystem::path& folder, const Stamps& stamps);

}  // namespace tfeventd::reading::indexing
