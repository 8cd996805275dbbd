// What people are told of a run's end.
#pragma once

#include "cli/terminal.h"
#include "reading/run_summary.h"

namespace tfeventd::cli {

inline std::string state_cell(RunState state, const Screen& screen) {
  constexpr int kRed = 9;
  constexpr int kYellow = 3;
  constexpr int kGreen = 2;
  std::string name(name_of(state));
  if (state == RunState::kFailed || state == RunState::kKilled) return screen.painted(name, kRed);
  if (state == RunState::kSilent) return screen.painted(name, kYellow);
  return state == RunState::kRunning ? screen.painted(name, kGreen) : name;
}

// "nan at step 12" or "inf at step 12", of a tag that has one.
inline std::string nan_words(const reading::TagSummary& tag) {
  return rounded(tag.first_nan->number) + " at step " + std::to_string(tag.first_nan->step);
}

}  // namespace tfeventd::cli
