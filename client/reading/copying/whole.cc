#include <algorithm>

#include "reading/copying/copy.h"
#include "reading/copying/loader_check.h"
#include "reading/marks.h"
#include "reading/run_reader.h"

namespace tfeventd::reading {
namespace {

// Passes events on, so that a job begins in the copy where it does in the source, and nowhere else.
class Seams {
 public:
  Seams(const EventReader& events, std::string way_to_parent, const Write& write)
      : events_(events), way_to_parent_(std::move(way_to_parent)), write_(write) {}

  // `begins_job` unless the event would do so by itself, or need not.
  void pass_on(bool begins_job, bool marks_end) {
    const summary::StoredEvent& event = events_.event();
    const Mark mark(event);
    const bool is_first = !std::exchange(has_begun_, true);
    const bool is_version = mark.kind == Mark::Kind::kVersion;
    const bool must_begin = is_first ? mark.way_to_parent.empty() && !way_to_parent_.empty()
                                     : begins_job && !is_version;
    if (must_begin || (mark.continues && (begins_job || is_first))) {
      write_(version_record(event.wall_time, event.file_version, way_to_parent_,
                            marks_end || mark.marks_end),
             events_);
      if (is_version) return;
    }
    if (!mark.continues) write_(events_.record(), events_);
  }

 private:
  const EventReader& events_;
  const std::string way_to_parent_;
  const Write& write_;
  bool has_begun_ = false;
};

// One file is in the order of its jobs, and a pipe cannot be read twice.
bool needs_one_pass(const Folder& run) {
  return run.event_files.size() == 1 ||
         std::ranges::any_of(run.event_files, [](const ListedFile& file) { return !file.bytes; });
}

}  // namespace

void copy_whole(const Folder& run, const Listener& listener, const Write& write) {
  const Patterns all;
  if (needs_one_pass(run)) {
    EventReader events(run.name, all, listener, loader_check());
    Seams seams(events, "", write);
    for (const ListedFile& file : run.event_files) {
      for (events.open(file); events.next();) seams.pass_on(false, false);
    }
    return;
  }
  RunReader reader(run.name, all, listener, loader_check());
  const bool is_revised = !reader.read(run.event_files, {}).value().empty();
  const std::vector<Job>& jobs = reader.jobs();
  // Two jobs without an ending, neither of which touches the other's points, read the same as one.
  const bool seams_matter =
      is_revised || jobs.size() > 2 || std::ranges::any_of(jobs, [](const Job& job) {
        return ending_of(job).stored != RunState::kUnknown;
      });
  Seams seams(reader.events(), reader.way_to_parent(), write);
  // Damage has been told of, but `write` may reject an event.
  bool is_writing = false;
  const auto damage = [&](const Damage& found) {
    if (is_writing || found.is_passing()) listener.damage(found);
  };
  std::optional<uint32_t> current;
  const auto visit = [&](uint32_t job, std::span<const RunPoint> /*points*/) {
    is_writing = true;
    const std::optional<uint32_t> before = std::exchange(current, job);
    const bool begins_itself = jobs[job].takes_over && before == job - 1;
    seams.pass_on(before != job && seams_matter && !begins_itself, jobs[job].marks_end);
    is_writing = false;
  };
  reader.replay(visit, {.damage = damage, .advance = listener.advance});
}

uint64_t passes_for_whole(const Folder& run) {
  return needs_one_pass(run) ? 1 : 2;
}

}  // namespace tfeventd::reading
