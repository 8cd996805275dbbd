#include "writer/closing.h"

#include <spdlog/spdlog.h>

#include <fstream>

#include "record/end_mark.h"
#include "tfeventd/events.pb.h"

namespace tfeventd::writer {
namespace {

std::optional<Refused> finish(OpenRun& open) {
  // A hiccup is no error of the job's, but one that lasts must reach it before it ends.
  constexpr std::chrono::seconds kPatience(2);
  std::error_code reported_once;
  std::error_code cause = open.try_for(kPatience, [&] { reported_once = open.run()->finish(); });
  if (!cause) cause = reported_once;
  open.client.activity.progressed();
  const uint64_t lost = open.run()->health().events_at_risk_since(open.told);
  if (!cause && lost == 0) return std::nullopt;
  std::string what = open.label() + ": closing its file failed";
  if (cause) what += ": " + in_words(cause);
  if (lost > 0) what += "; " + std::to_string(lost) + " events could not be written again";
  if (cause && open.run()->needs_sync()) {
    what += ". The daemon goes on trying, and its last events are lost if it ends first";
  }
  return Refused(what, pb::Refusal::DENIED);
}

// Of a client that has hung up. A daemonising script closes all descriptors, and goes on logging. A
// process that ends loses its memory, and so its command line, before its descriptors close.
bool lives_on(const Peer& peer) {
  std::error_code no_proc;
  // An outer namespace's /proc has other ids.
  return std::filesystem::read_symlink("/proc/self", no_proc) == std::to_string(::getpid()) &&
         std::ifstream("/proc/" + std::to_string(peer.pid) + "/cmdline").peek() != EOF;
}

// Tries once: the mark is no event of the job's, and not worth holding up its successor. Nor is it
// noted, since it does no harm if the next daemon marks the run again.
void mark_death(OpenRun& open) {
  const std::chrono::duration<double> now = std::chrono::system_clock::now().time_since_epoch();
  pb::Event event;
  event.set_wall_time(now.count());
  event.mutable_session_log()->set_status(pb::SessionLog::STOP);
  event.mutable_session_log()->set_msg(
      fmt::format("{}: process {} was killed or crashed{}", record::kDeathMark,
                  open.client.peer.pid, open.lease->has_fellows() ? record::kOthersGoOn : ""));
  auto cause = std::make_error_code(std::errc::not_enough_memory);
  try {
    store::Records records;
    records.add(event.SerializeAsString());
    store::Slice mark(std::move(records));
    const auto& job = open.lease->job();
    cause = open.try_for({}, [&] {
      // A mark is neither worth a run that was deleted, nor a file of a job that has none.
      if (!open.client.shared.disk.status(open.run()->folder(), job->place().file)) return;
      open.run()->append(job, mark, [](auto&&...) {});
    });
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): `cause` says it.
  }
  if (cause) spdlog::warn("{}: cannot log that its job died: {}", open.label(), in_words(cause));
}

}  // namespace

std::optional<Refused> close_run(OpenRuns& runs, uint32_t handle, bool discards) {
  OpenRun* const open = runs.find(handle);
  if (open == nullptr) return std::nullopt;
  for (const auto& file : open->unfinished_files) {
    if (!discards || !open->lease) break;
    // A hidden file that cannot be removed is not worth waiting for.
    const store::Folder folder = store::below(open->run()->folder(), file.first);
    std::ignore =
        open->try_for({}, [&] { open->run()->side_files().discard(folder, file.second); });
  }
  if (open->dropped_as_deleted > 0) {
    spdlog::warn("{}: {} events are dropped: {}", open->label(), open->dropped_as_deleted,
                 store::Deleted().what());
  }
  std::optional<Refused> refused;
  if (open->lease && open->lease->leave()) refused = finish(*open);
  open->pass_on_warnings();
  runs.close(handle);
  return refused;
}

void close_all(Client& client, OpenRuns& runs, bool has_ended) {
  const bool has_died =
      has_ended && client.ring->has_died() && (client.may_be_anothers || !lives_on(client.peer));
  std::set<std::string> marked;
  while (OpenRun* open = runs.any()) {
    // A lazy run to which nothing was logged stays without a folder.
    const bool takes_mark = has_died && open->marks_death && open->lease && open->is_proven;
    if (takes_mark && marked.insert(open->lease->path()).second) mark_death(*open);
    close_run(runs, open->handle, has_ended);
  }
}

}  // namespace tfeventd::writer
