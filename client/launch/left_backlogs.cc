#include "launch/left_backlogs.h"

#include "queue/ring_reader.h"
#include "text/quote.h"

namespace tfeventd::launch {
namespace {

void count_events(os::Fd& file, pb::Status::Backlog& backlog) {
  const queue::RingReader ring(file, true);
  const queue::Note note = ring.note();
  const auto counts = queue::unwritten_by_run(std::bind_front(&queue::RingReader::read, &ring),
                                              note, ring.published(note.position));
  for (const auto& [handle, events] : counts) {
    backlog.set_events(backlog.events() + events);
    backlog.set_runs(backlog.runs() + 1);
    pb::Open open;
    if (backlog.runs() > 1 || !open.ParseFromString(ring.describe_run(handle).value_or("")))
      continue;
    backlog.set_directory(
        text::printable(open.resolved().empty() ? open.directory() : open.resolved()));
  }
}

}  // namespace

pb::Status left_backlogs() {
  pb::Status status;
  for (const queue::NamedRing& named : queue::named_rings(queue::ring_folder())) {
    os::Fd file = queue::open_own(named);
    if (!file || named.is_draft() || queue::has_writer(file)) continue;
    pb::Status::Backlog backlog;
    backlog.set_ring(text::printable(named.path.native()));
    backlog.set_state(queue::is_held(file) ? "a daemon is trying" : "waiting");
    try {
      count_events(file, backlog);
      if (backlog.events() == 0) continue;
    } catch (const queue::RingViolation& violation) {
      backlog.set_state(std::string("damaged: ") + violation.what());
    }
    *status.add_waiting() = std::move(backlog);
  }
  return status;
}

}  // namespace tfeventd::launch
