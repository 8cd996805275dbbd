#pragma once

#include <cstdint>

#include "server/settings.h"

namespace tfeventd::server {

// Sets what only a daemon's process should: its limit on open files, its signals, and how it takes
// memory. For the start of main().
void tune_process();

uint64_t open_file_limit();

// The config's number, or fewer if the process may not open enough files.
uint64_t open_event_files(const Settings& settings);

// Returns free memory to the system.
void release_free_memory();

}  // namespace tfeventd::server
