// What a container or a Slurm step takes with it when its job ends.
#pragma once

#include <string>

namespace tfeventd::client {

// Whether a daemon that this process starts may be killed as soon as the job has ended. Which
// process's end does that cannot be seen, so it holds for all in a container or a Slurm step.
bool daemon_would_die_with_job();

// Whether the files in `folder` are likely to be there still, once that has happened.
bool outlives_job(const std::string& folder);

// Whether a namespace's first process ignores the signals that it does not handle, as on Linux.
bool first_process_is_spared();

// Tells the processes that this one starts that it will wait for their events.
void announce_launcher();

// False for a launcher outside this container or step, whose word came with the environment.
bool launcher_stays();

}  // namespace tfeventd::client
