#include "launch/unstored.h"

#include "containment.h"
#include "queue/named_rings.h"
#include "text/quote.h"

namespace tfeventd::launch {
namespace {

constexpr const char* kNextDaemon = "your next job's daemon on this node";

// The number that `words` follow, or 0.
uint64_t count_before(const std::string& line, std::string_view words) {
  const size_t end = line.find(words);
  if (end == std::string::npos || end == 0) return 0;
  return std::strtoull(&line[line.find_last_not_of("0123456789", end - 1) + 1], nullptr, 10);
}

std::string events_are(uint64_t count) {
  return std::to_string(count) + (count == 1 ? " event is" : " events are");
}

}  // namespace

void Unstored::add_backlog(uint64_t events, bool lives_on, bool kept) {
  if (events == 0) return;
  if (lives_on) {
    waiting_["the daemon goes on trying"] += events;
  } else if (kept) {
    add_in_folder(events, queue::ring_folder(), kNextDaemon);
  } else {
    lost_["the daemon could not write them, and its memory ends with the job"] += events;
  }
}

void Unstored::add_from_log(const std::string& line, const std::string& spool) {
  add_backlog(count_before(line, " events are lost"), false, false);
  add_backlog(count_before(line, " events wait in shared memory"), false, true);
  add_in_folder(count_before(line, " events wait in the spool"), spool, "tfeventd-upload");
}

void Unstored::add_in_folder(uint64_t events, const std::string& folder, const std::string& taker) {
  if (events == 0) return;
  if (!client::daemon_would_die_with_job() || client::outlives_job(folder)) {
    waiting_["they wait in " + text::quote(folder) + " for " + taker] += events;
  } else {
    lost_["they are in " + text::quote(folder) + ", which ends with the container or Slurm job"] +=
        events;
  }
}

void Unstored::report(const Say& warn, const Say& fail) const {
  for (const auto& [where, count] : waiting_) warn(events_are(count) + " not stored yet: " + where);
  for (const auto& [why, count] : lost_) fail(events_are(count) + " lost: " + why);
}

}  // namespace tfeventd::launch
