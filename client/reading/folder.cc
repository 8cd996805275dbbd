#include "reading/folder.h"

#include <unistd.h>

#include <algorithm>

#include "os/error.h"
#include "record/event_file_name.h"
#include "text/quote.h"

namespace tfeventd::reading {

namespace fs = std::filesystem;

bool holds_events(const fs::path& file) {
  const std::string name = file.filename();
  return record::is_event_file_name(name) && !name.ends_with(".profile-empty");
}

Folder run_of_file(const fs::path& path) {
  ListedFile file{path};
  if (fs::is_regular_file(path)) file.bytes = fs::file_size(path);
  return {path.parent_path(), ".", {file}};
}

Folder list_run(const fs::path& path) {
  Folder run{path, "."};
  try {
    if (fs::is_directory(path)) {
      for (const fs::directory_entry& entry : fs::directory_iterator(path)) {
        const bool named = record::is_event_file_name(entry.path().filename().native());
        if (!named || !entry.is_regular_file()) continue;
        (holds_events(entry) ? run.event_files : run.side_files)
            .push_back({entry, entry.file_size()});
      }
    } else {
      run = run_of_file(path);
    }
    for (const ListedFile& file : run.event_files) {
      if (::access(file.path.c_str(), R_OK) != 0) os::fail();
    }
  } catch (const std::system_error& error) {
    throw Error(Error::Code::kSystem,
                "cannot read " + text::quote(path.native()) + ": " + error.code().message());
  }
  if (run.event_files.empty() && run.side_files.empty()) {
    throw Error(Error::Code::kInvalid,
                text::quote(path.native()) + " has no event file: give one, or a run's own folder");
  }
  std::ranges::sort(run.event_files, {}, &ListedFile::path);
  return run;
}

}  // namespace tfeventd::reading
