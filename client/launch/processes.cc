#include "launch/processes.h"

#include <algorithm>
#include <fstream>
#include <iterator>
#include <map>
#include <sstream>

namespace tfeventd::launch {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;
using StatusFields = std::map<std::string, Words>;

Words entries_of(const fs::path& file, char end) {
  Words entries;
  std::ifstream in(file);
  for (std::string entry; std::getline(in, entry, end);) entries.push_back(entry);
  return entries;
}

// Empty if the process has ended.
StatusFields status_of(const fs::path& process) {
  StatusFields fields;
  for (const std::string& line : entries_of(process / "status", '\n')) {
    const size_t colon = line.find(':');
    std::istringstream values(line.substr(colon + 1));
    fields[line.substr(0, colon)].assign(std::istream_iterator<std::string>(values), {});
  }
  if (fields["NSpid"].empty()) fields["NSpid"] = fields["Pid"];
  if (fields["NSpid"].empty() || fields["PPid"].empty() || fields["State"].empty()) return {};
  // A zombie's other threads may still be closing its files.
  return fields["State"][0] == "Z" && fields["Threads"] == Words{"1"} ? StatusFields{} : fields;
}

}  // namespace

bool Process::is_alive() const {
  return !status_of(folder).empty();
}

bool Process::maps_a_ring() const {
  return std::ranges::any_of(entries_of(folder / "maps", '\n'), [](const std::string& line) {
    return line.find("tfeventd-ring") != std::string::npos;
  });
}

std::string Process::value_of(std::string_view flag) const {
  const Words arguments = entries_of(folder / "cmdline", '\0');
  const auto found = std::ranges::find(arguments, flag);
  return arguments.end() - found > 1 ? found[1] : "";
}

std::vector<Process> live_processes(const std::string& mark) {
  std::error_code no_proc;
  std::map<std::string, StatusFields> all;
  for (const fs::directory_entry& entry : fs::directory_iterator("/proc", no_proc)) {
    const std::string number = entry.path().filename();
    if (number.find_first_not_of("0123456789") != std::string::npos) continue;
    if (auto fields = status_of(entry); !fields.empty()) all[number] = std::move(fields);
  }
  const std::string self = fs::read_symlink("/proc/self", no_proc);
  if (!all.contains(self)) return {};
  const size_t depth = all[self]["NSpid"].size() - 1;

  std::vector<Process> found;
  for (auto& [number, fields] : all) {
    if (number == self || fields["NSpid"].size() <= depth) continue;
    std::string above = number;
    // Numbers that were reused during the look could form a circle.
    for (size_t left = all.size(); left > 0 && above != self && all.contains(above); --left) {
      above = all[above]["PPid"][0];
    }
    const fs::path folder = "/proc/" + number;
    // In an outer /proc, one that is no descendant may be in a namespace beside ours.
    const bool is_ours =
        above == self ||
        (depth == 0 && std::ranges::count(entries_of(folder / "environ", '\0'), mark) > 0);
    if (!is_ours) continue;
    const Words& name = fields["Name"];
    found.push_back(
        {folder, std::stoi(fields["NSpid"][depth]), name.empty() ? "" : name[0], above == self});
  }
  return found;
}

}  // namespace tfeventd::launch
