#include "writer/open_runs.h"

#include "writer/names.h"

namespace tfeventd::writer {

OpenRun& OpenRuns::open(uint32_t handle, const Bytes& open_message, bool is_restored) {
  if (handle == 0) throw Refused("`open` needs a handle other than 0 in the request's `run`");
  if (const OpenRun* earlier = find(handle); earlier != nullptr && !earlier->refusal) {
    throw Refused("handle " + std::to_string(handle) + " is open already: choose another");
  }
  close(handle);

  Settings rules = *client_.shared.settings.get();
  if (is_restored) {
    // An earlier daemon has accepted the run, under limits that may have been higher than ours.
    rules.max_run_name_bytes = rules.max_run_name_levels = UINT64_MAX;
    rules.max_open_runs_per_user =
        std::max(rules.max_open_runs_per_user, Settings().max_open_runs_per_user);
  }
  const auto open = parse<pb::Open>(open_message);
  OpenRun run{client_, handle, run_spec_for(open, client_.peer, rules), open.marks_death(),
              is_restored};
  if (!is_restored) {
    client_.ring->note_job(handle, "");  // The handle may have stood for another run.
  } else {
    run.noted = JobNote::from(client_.ring->untrusted_job_note(handle));
    run.spec.place = run.noted.place;
    if (run.noted.has_begun) run.spec.continues = run.noted.place.file;
  }
  run.spec.marks_end = open.marks_end();
  if (open.marks_end() && !client_.memory_kills && !client_.turn.is_gone()) {
    client_.memory_kills = MemoryKills::count_for(client_.peer);
  }
  run.spec.ended_at = client_.turn.ended_at();
  if (++client_.account.open_runs > rules.max_open_runs_per_user) {
    --client_.account.open_runs;
    throw past_limit(run.label() + " is one open run too many",
                     std::to_string(rules.max_open_runs_per_user), "max_open_runs_per_user");
  }
  ++count_;
  return runs_.emplace(handle, std::move(run)).first->second;
}

OpenRun& OpenRuns::get(uint32_t handle) {
  if (OpenRun* run = find(handle)) return *run;
  const auto earlier = client_.is_inherited ? client_.ring->describe_run(handle) : std::nullopt;
  if (earlier) return open(handle, Bytes(*earlier), true);
  throw Refused("no run is open under handle " + std::to_string(handle) + ": send `open` first");
}

OpenRun* OpenRuns::find(uint32_t handle) {
  const auto found = runs_.find(handle);
  return found == runs_.end() ? nullptr : &found->second;
}

std::vector<OpenRun*> OpenRuns::all() {
  // The library takes its handles in order, from 1.
  for (uint32_t handle = 1; client_.is_inherited; ++handle) {
    try {
      const auto earlier = client_.ring->describe_run(handle);
      if (!earlier) break;
      if (parse<pb::Open>(Bytes(*earlier)).marks_end() &&
          JobNote::from(client_.ring->untrusted_job_note(handle)).has_begun) {
        get(handle);
      }
    } catch (const Refused&) {  // NOLINT(bugprone-empty-catch): it is not open then.
    }
  }
  std::vector<OpenRun*> found;
  found.reserve(runs_.size());
  for (auto& [handle, run] : runs_) found.push_back(&run);
  return found;
}

std::set<std::string> OpenRuns::leased_folders() const {
  std::set<std::string> folders;
  for (const auto& [handle, run] : runs_) {
    if (run.lease) folders.insert(run.lease->path());
  }
  return folders;
}

void OpenRuns::close(uint32_t handle) {
  const size_t closed = runs_.erase(handle);
  count_ -= closed;
  client_.account.open_runs -= closed;
}

}  // namespace tfeventd::writer
