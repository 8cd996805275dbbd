#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace tfeventd::reading {

struct ListedFile {
  std::filesystem::path path;
  std::optional<uint64_t> bytes;  // When it was listed; nothing for a pipe.
};

// A folder with event files is a run.
struct Folder {
  std::filesystem::path path;
  std::string name;                     // Relative to the log directory, which itself is ".".
  std::vector<ListedFile> event_files;  // By the times in their names, and then by name.
  std::vector<ListedFile> side_files;
  std::vector<std::string> links;  // The names of links to it, which are not listed themselves.

  uint64_t event_bytes() const {
    uint64_t bytes = 0;
    for (const ListedFile& file : event_files) bytes += file.bytes.value_or(0);
    return bytes;
  }
};

}  // namespace tfeventd::reading
