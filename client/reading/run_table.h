#pragma once

#include <tfeventd/values.h>

#include <map>
#include <string>
#include <vector>

#include "reading/run_summary.h"

namespace tfeventd::reading {

// The chosen runs with their scalars, in which a folder that only holds a part of a run's results
// is summed up with that run. `folders` has parents before their children.
std::vector<RunSummary> read_whole_runs(const std::vector<Folder>& folders, const Choice& choice,
                                        const Listener& listener, const Detail& detail);

// A row for each of those, with its settings, each scalar tag's last value and, last, its state.
struct RunTable {
  struct Row {
    std::string run;
    bool has_died = false;
    std::map<size_t, HParamValue> cells;  // By column; only those that the run has.
  };

  std::vector<std::string> columns;  // Each unlike the others, and unlike "run".
  std::vector<Row> rows;
};

RunTable read_run_table(const std::vector<Folder>& folders, const Choice& choice, bool min_max,
                        const Listener& listener);

}  // namespace tfeventd::reading
