#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "cli/report.h"

namespace tfeventd::cli {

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
};

// Every folder under `path`, parents first and sorted, following links as TensorBoard does. A file
// is listed as the only one of the run ".". Throws if `path` holds no event file.
std::vector<Folder> list_log_directory(const std::filesystem::path& path, Report& report);

uint64_t event_bytes(const std::vector<Folder>& folders);

// The name of the run `child` of a log directory once that directory is the run `parent`.
std::string nested_run(std::string_view parent, std::string_view child);

}  // namespace tfeventd::cli
