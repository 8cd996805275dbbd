// Copies of a run that are one series of records, and mean what the run means. They leave out the
// events that would stop TensorBoard.
#pragma once

#include <functional>

#include "reading/event_reader.h"

namespace tfeventd::reading {

struct Thinning {
  const Patterns& dropped;
  uint32_t max_points = 0;  // 0 keeps all; never 1.
  bool keeps_spikes = false;
};

// Takes the copy's next record. `source` is at the event from which that is made, or that it is put
// before.
using Write = std::function<void(std::string_view record, const EventReader& source)>;

// Every stored point, job after job.
void copy_whole(const Folder& run, const Listener& listener, const Write& write);

// Thins the points that show, and writes them as one job, each tag in the order of its steps: no
// loader then hides or revives any. What does not fit into a few megabytes is sorted in scratch
// files.
void copy_thinned(const Folder& run, const Thinning& thinning, const Listener& listener,
                  const std::function<void(std::string_view record)>& write);

// How many times each tells `listener` of the run's bytes.
uint64_t passes_for_whole(const Folder& run);
uint64_t passes_for(const Thinning& thinning);

}  // namespace tfeventd::reading
