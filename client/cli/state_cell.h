#pragma once

#include <tfeventd/reader.h>

#include "cli/terminal.h"

namespace tfeventd::cli {

// Its name, in a colour if it needs a look.
inline std::string state_cell(RunState state, const Screen& screen) {
  constexpr int kRed = 9;
  constexpr int kYellow = 3;
  constexpr int kGreen = 2;
  std::string name(name_of(state));
  if (state == RunState::kFailed || state == RunState::kKilled) return screen.painted(name, kRed);
  if (state == RunState::kSilent) return screen.painted(name, kYellow);
  return state == RunState::kRunning ? screen.painted(name, kGreen) : name;
}

}  // namespace tfeventd::cli
