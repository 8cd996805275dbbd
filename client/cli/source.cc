#include "cli/source.h"

#include <algorithm>

#include "record/event_file_name.h"
#include "text/quote.h"

namespace tfeventd::cli {

std::vector<Folder> list_log_directory(const std::filesystem::path& path, Report& report,
                                       const reading::Extent& extent) {
  // TensorBoard makes a run of a folder that has only its profiler's marker.
  const auto shows_in_tensorboard = [](const Folder& folder) {
    return !folder.event_files.empty() ||
           std::ranges::any_of(folder.side_files, [](const ListedFile& file) {
             return record::is_event_file_name(file.path.filename().native());
           });
  };
  std::vector<Folder> folders = reading::list_folders(path, listener_for(report), extent);
  if (std::ranges::none_of(folders, shows_in_tensorboard)) {
    throw std::runtime_error("no event files under " + text::quote(path.native()) +
                             ": their names contain \"tfevents\"");
  }
  return folders;
}

void refuse_url(const std::string& path) {
  if (!reading::is_url(path)) return;
  throw std::runtime_error(text::quote(path) +
                           " is a URL: write to a folder and upload that, or mount the bucket");
}

Source::Source(const Selection& selection, Report& report)
    : listener(listener_for(report)),
      choice(choice_of(selection)),
      folders(list_log_directory(selection.path, report)),
      runs(reading::chosen_runs(folders, choice.runs)) {}

reading::Choice choice_of(const Selection& selection) {
  const auto patterns = [](const std::vector<std::string>& given) {
    return reading::Patterns(given.empty() ? std::nullopt : std::optional(given));
  };
  return {patterns(selection.runs), patterns(selection.tags)};
}

void warn_of_typos(const reading::Choice& choice, const reading::Listener& listener) {
  choice.runs.warn_of_unused("no run matches --run ", listener);
  choice.tags.warn_of_unused("no tag matches --tag ", listener);
}

uint64_t event_bytes(const std::vector<Folder>& folders) {
  uint64_t bytes = 0;
  for (const Folder& folder : folders) bytes += folder.event_bytes();
  return bytes;
}

uint64_t event_bytes(const std::vector<const Folder*>& runs) {
  uint64_t bytes = 0;
  for (const Folder* run : runs) bytes += run->event_bytes();
  return bytes;
}

}  // namespace tfeventd::cli
