#pragma once

#include <cstdint>

namespace tfeventd::server {

// Sets what only a daemon's process should: its limit on open files, its signals, and how it takes
// memory. For the start of main().
void tune_process();

uint64_t open_file_limit();

// Returns free memory to the system.
void release_free_memory();

}  // namespace tfeventd::server
