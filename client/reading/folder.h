#pragma once

#include <tfeventd/error.h>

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
  std::vector<ListedFile> event_files;  // In the order in which TensorBoard reads them.
  std::vector<ListedFile> side_files;

  uint64_t event_bytes() const {
    uint64_t bytes = 0;
    for (const ListedFile& file : event_files) bytes += file.bytes.value_or(0);
    return bytes;
  }
};

// TensorBoard's profiler leaves a marker with an event file's name, which is a side file.
bool holds_events(const std::filesystem::path& file);

// The run that has only this file.
Folder run_of_file(const std::filesystem::path& path);

// The event files of one run's folder, or one file. Throws Error unless there are some, and all can
// be opened.
TFEVENTD_API Folder list_run(const std::filesystem::path& path);

}  // namespace tfeventd::reading
