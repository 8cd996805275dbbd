// The walk of a log directory: which runs it has, and which files those have.
#pragma once

#include <tfeventd/error.h>

#include <string_view>

#include "reading/listener.h"

namespace tfeventd::reading {

struct Extent {
  bool descends = true;
  bool follows_links = true;  // To folders.
  // Else only the folders and files that have to do with event files are listed.
  bool lists_everything = false;
};

// Each folder under `path` once, parents first. Those that only a link leads to come last, so that
// a run keeps its own name beside a link such as "latest". A file is listed as the only one of the
// run ".". Throws Error if there is no `path`.
std::vector<Folder> list_folders(const std::filesystem::path& path, const Listener& listener,
                                 const Extent& extent = {});

// The event files of one run's folder, or one file. Throws Error unless there are some, and all can
// be opened.
Folder list_run(const std::filesystem::path& path);

// Throws Error unless all of its event files can be opened.
void check_access(const Folder& run);

// The name of the run `child` of a log directory once that directory is the run `parent`.
std::string nested_run(std::string_view parent, std::string_view child);

// Such as "s3://bucket/runs", which a file system would take for a folder "s3:".
bool is_url(std::string_view path);

}  // namespace tfeventd::reading
