#pragma once

#include <vector>

#include "cli/commands.h"
#include "cli/damage.h"
#include "reading/log_directory.h"
#include "reading/patterns.h"

namespace tfeventd::cli {

using reading::Folder;
using reading::ListedFile;

// Throws if `path` holds no event file.
std::vector<Folder> list_log_directory(const std::filesystem::path& path, Report& report,
                                       const reading::Extent& extent = {});

// For a place to write to.
void refuse_url(const std::string& path);

// What a command that gives results reads: the runs under a path, narrowed by --run and --tag.
struct Source {
  Source(const Selection& selection, Report& report);

  const reading::Listener listener;
  const reading::Choice choice;
  const std::vector<Folder> folders;
  const std::vector<const Folder*> runs;  // The chosen ones.
};

reading::Choice choice_of(const Selection& selection);

// Of the patterns that have matched nothing.
void warn_of_typos(const reading::Choice& choice, const reading::Listener& listener);

uint64_t event_bytes(const std::vector<Folder>& folders);
uint64_t event_bytes(const std::vector<const Folder*>& runs);

}  // namespace tfeventd::cli
