#include <algorithm>
#include <iterator>
#include <map>

#include "cli/commands.h"
#include "cli/damage.h"
#include "cli/open_run.h"
#include "cli/output.h"
#include "cli/source.h"
#include "reading/copying/copy.h"
#include "reading/marks.h"
#include "record/parent_path.h"

namespace tfeventd::cli {
namespace {

// Returns how many events it has sent.
uint64_t import_run(const Folder& run, Writer& writer, Report& report) {
  uint64_t events = 0;
  bool is_first = true;
  const auto send = [&](std::string_view record, const reading::EventReader& source) {
    const bool is_version = record != source.record() ||
                            reading::Mark(source.event()).kind == reading::Mark::Kind::kVersion;
    // The daemon starts the file with a version record of its own.
    if (std::exchange(is_first, false) && is_version) return;
    try {
      writer.event(record);
      events += is_version ? 0 : 1;
    } catch (const Error& failure) {
      if (!concerns_one_call(failure)) throw;
      source.reject(failure.what());
    }
  };
  reading::copy_whole(run, listener_for(report), send);
  return events;
}

// One entry a run, so that all of a run's files go through one writer and into one file.
std::vector<Folder> list_runs(const std::vector<std::string>& paths, Report& report) {
  std::vector<Folder> runs;
  std::map<std::string, size_t> index_of;
  uint64_t side_files = 0;
  for (const std::string& path : paths) {
    for (Folder& folder : list_log_directory(path, report, {.lists_everything = true})) {
      side_files += folder.side_files.size();
      if (folder.event_files.empty()) continue;
      const auto [known, added] = index_of.emplace(folder.name, runs.size());
      if (added) runs.push_back({.name = folder.name});
      std::ranges::move(folder.event_files, std::back_inserter(runs[known->second].event_files));
    }
  }
  if (side_files > 0) {
    report.warn("only event files are imported; left out " + counted(side_files, "other file"));
  }
  return runs;
}

}  // namespace

void execute(const ImportCommand& command, Report& report) {
  const std::vector<Folder> runs = list_runs(command.paths, report);
  // Held throughout: a bad name ends the command here, and the runs below share its connection.
  Writer parent =
      open_run(command.destination, ".", command.socket, report, Writer::End::kUnmarked);
  uint64_t bytes = 0;
  for (const Folder& run : runs) bytes += run.event_bytes() * reading::passes_for_whole(run);
  report.begin_progress("importing", bytes);
  uint64_t events = 0;
  for (const Folder& run : runs) {
    try {
      // A sub-run stays one if its parent comes along.
      std::string way = reading::way_to_parent(run);
      if ((reading::run_at(run.name, way) + '/').starts_with("../") || !record::is_parent_path(way))
        way.clear();
      Writer writer = open_run(command.destination, run.name, command.socket, report,
                               Writer::End::kUnmarked, way);
      events += import_run(run, writer, report);
      close_run(writer, report);
    } catch (const Error& failure) {
      if (!concerns_one_call(failure)) throw;
      report.error(failure.what());
    }
  }
  close_run(parent, report);
  report.end_progress();
  print("sent " + counted(events, "event") + " to " + counted(runs.size(), "run") + '\n');
}

}  // namespace tfeventd::cli
