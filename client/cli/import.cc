#include <algorithm>
#include <iterator>
#include <map>

#include "cli/checked_file.h"
#include "cli/commands.h"
#include "cli/damage.h"
#include "cli/open_run.h"
#include "cli/output.h"
#include "cli/source.h"
#include "cli/versions.h"
#include "tfeventd/events.pb.h"

namespace tfeventd::cli {
namespace {

uint64_t import_file(const ListedFile& listed, Versions& versions, Writer& writer, Report& report) {
  const reading::Listener listener = listener_for(report);
  CheckedFile file(listed, listener);
  uint64_t events = 0;
  pb::Event event;
  while (const auto payload = file.next_event(event)) {
    // The daemon starts each file with a version record of its own.
    if (versions.holds_back(event, *payload) || event.has_file_version()) continue;
    try {
      if (const auto version = versions.due_before(event)) writer.event(*version);
      writer.event(*payload);
      ++events;
    } catch (const Error& failure) {
      if (!concerns_one_call(failure)) throw;
      file.reject(failure.what());
    }
  }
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
  Writer parent = open_run(command.destination, ".", command.socket, report);
  report.begin_progress("importing", event_bytes(runs));
  uint64_t events = 0;
  for (const Folder& run : runs) {
    try {
      Writer writer = open_run(command.destination, run.name, command.socket, report);
      Versions versions;
      for (const ListedFile& file : run.event_files) {
        events += import_file(file, versions, writer, report);
      }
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
