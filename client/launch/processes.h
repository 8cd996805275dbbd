// The processes of a job, as /proc shows them.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <string>
#include <vector>

namespace tfeventd::launch {

struct Process {
  std::filesystem::path folder;  // In /proc, which may be an outer namespace's, with other ids.
  pid_t id = 0;                  // In this process's namespace.
  std::string name;
  bool is_descendant = false;

  bool is_alive() const;
  bool maps_a_ring() const;
  // The argument after `flag`, or nothing.
  std::string value_of(std::string_view flag) const;
};

// Those that descend from this one, and those that have the entry `mark` in their environment.
std::vector<Process> live_processes(const std::string& mark);

}  // namespace tfeventd::launch
