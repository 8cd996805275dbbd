#include "writer/closing.h"

#include <spdlog/spdlog.h>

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

void close_all(OpenRuns& runs, bool has_ended) {
  while (OpenRun* open = runs.any()) close_run(runs, open->handle, has_ended);
}

}  // namespace tfeventd::writer
