#pragma once

#include "cli/source.h"
#include "reading/run_summary.h"

namespace tfeventd::cli {

// Takes the chosen runs, by name.
using Look = std::function<void(const std::vector<reading::RunSummary>&)>;

// Calls `look` once or, with `follows`, a few times a second for ever, as runs grow, come and go.
void look_at_runs(const Selection& selection, const reading::Detail& detail, bool follows,
                  Report& report, const Look& look);

// Shows what changes: in place on a terminal, and else one after the other.
class Frames {
 public:
  void show(const std::string& text);

 private:
  std::optional<std::string> shown_;
};

}  // namespace tfeventd::cli
