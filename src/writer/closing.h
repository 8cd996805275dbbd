// How a client's runs end. For its writer thread.
#pragma once

#include "writer/open_runs.h"

namespace tfeventd::writer {

// Returns what the file system said against the run's last close. If it `discards`, side files
// whose last piece has not come are removed.
std::optional<Refused> close_run(OpenRuns& runs, uint32_t handle, bool discards);

// For a client that will send nothing more. Unless it `has_ended`, it goes on with the next daemon,
// and its unfinished side files stay.
void close_all(OpenRuns& runs, bool has_ended);

}  // namespace tfeventd::writer
