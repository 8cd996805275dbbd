#pragma once

#include <tfeventd/values.h>

#include <map>
#include <string>
#include <vector>

#include "reading/listener.h"
#include "reading/patterns.h"

namespace tfeventd::reading {

// A row for each run, with its hyperparameters and each scalar tag's last value.
struct RunTable {
  struct Row {
    std::string run;
    std::map<size_t, HParamValue> cells;  // By column; only those that the run has.
  };

  std::vector<std::string> columns;  // Each unlike the others, and unlike "run".
  std::vector<Row> rows;
};

// A folder that only holds a part of a run's results is in that run's row. `folders` has parents
// before their children.
RunTable read_run_table(const std::vector<Folder>& folders, const Choice& choice, bool min_max,
                        const Listener& listener);

}  // namespace tfeventd::reading
