#include "server/report.h"

#include <spdlog/spdlog.h>

#include "monitor/metrics.h"

namespace tfeventd::server {
namespace {

// The daemon's totals, and the clients of one user or of all.
pb::Status totals(Sessions& sessions, std::optional<uid_t> only) {
  writer::Shared& shared = sessions.shared;
  pb::Status status;
  status.set_queue_bytes(shared.budget.used());
  status.set_queue_capacity_bytes(shared.settings->queue_bytes);
  status.set_events(shared.store.context().events);
  status.set_bytes(shared.store.context().bytes);
  for (const uint64_t count : shared.refusals) status.set_refusals(status.refusals() + count);
  status.set_dropped(sessions.dropped_by_past_clients);
  for (const auto& [id, session] : sessions.all) {
    status.set_dropped(status.dropped() + session->dropped());
    if (!only || session->peer().uid == *only) session->describe(*status.add_clients());
  }
  return status;
}

// A writer knows of a stall even if the run's folder could not be looked up yet, so it may name a
// run that the store lacks.
void add_runs(pb::Status& status, Sessions& sessions, std::optional<uid_t> only) {
  const bool per_user = sessions.shared.settings->per_user;
  std::map<std::pair<uid_t, std::string>, std::string> stalls;  // By owner and name.
  for (const auto& [id, session] : sessions.all) {
    const auto report = session->report();
    if (report.held_up.empty() || (only && session->peer().uid != *only)) continue;
    stalls[{per_user ? session->peer().uid : 0, report.run}] = report.held_up;
  }
  std::vector<store::RunStatus> runs = sessions.shared.store.status(only);
  for (store::RunStatus& run : runs) {
    if (auto stall = stalls.extract({per_user ? run.owner : 0, run.name})) {
      run.held_up = std::move(stall.mapped());
    }
  }
  for (const auto& [run, why] : stalls) {
    runs.push_back({.name = run.second, .owner = run.first, .held_up = why});
  }
  std::ranges::sort(runs, {}, &store::RunStatus::name);
  for (const store::RunStatus& run : runs) {
    pb::Status::Run& out = *status.add_runs();
    out.set_name(run.name);
    out.set_directory(text::printable(run.directory));
    out.set_file(run.file);
    out.set_uid(run.owner);
    out.set_writers(run.writers);
    out.set_events(run.events);
    out.set_bytes(run.bytes);
    out.set_held_up(run.held_up);
  }
}

}  // namespace

pb::Status status_for(Sessions& sessions, uid_t asking) {
  // With very many runs it takes long enough to delay other users' events.
  const auto began = Clock::now();
  const auto settings = sessions.shared.settings.get();
  Clock::time_point& next_status = sessions.user(asking).next_status;
  if (settings->per_user && began < next_status) {
    throw writer::Refused("status is asked for too often: try again in a second",
                          pb::Refusal::BUSY);
  }

  const auto only = asking == 0 || asking == ::geteuid() ? std::nullopt : std::optional(asking);
  pb::Status status = totals(sessions, only);
  status.set_version(TFEVENTD_VERSION);
  status.set_pid(static_cast<uint32_t>(::getpid()));
  status.set_uptime_seconds(std::chrono::duration<double>(began - sessions.started).count());
  status.set_logdir(text::printable(settings->logdir.native()));
  status.set_user_disk_bytes(sessions.shared.disk.quota.used_by(asking));
  status.set_user_disk_limit_bytes(settings->max_disk_bytes_per_user);
  status.set_free_bytes(sessions.shared.disk.quota.free_bytes());
  status.set_min_free_bytes(settings->min_free_bytes);
  add_runs(status, sessions, settings->per_user ? only : std::nullopt);
  sessions.refresh_disk_figures(asking);

  const auto took = Clock::now() - began;
  if (took > std::chrono::milliseconds(20)) next_status = began + 5 * took;
  return status;
}

std::string metrics_of(Sessions& sessions) {
  uint64_t held_up = 0;
  for (const auto& [id, session] : sessions.all) held_up += !session->report().held_up.empty();
  const writer::Shared& shared = sessions.shared;
  return monitor::format_metrics(totals(sessions, {}), held_up, shared.refusals, shared.disk);
}

std::string describe_unwritten(Sessions& sessions) {
  uint64_t events = 0;
  std::set<std::string> reasons;
  for (const auto& [id, session] : sessions.all) {
    events += session->unwritten_events();
    const writer::Activity::Report report = session->report();
    if (report.run.empty() || reasons.size() == 10) continue;
    reasons.insert("run " + text::quote(report.run) + ": " +
                   (report.held_up.empty() ? "the file system does not answer" : report.held_up));
  }
  std::string words = fmt::format("{} events are unwritten and {} runs are not synced", events,
                                  sessions.shared.store.unsynced_runs());
  for (const std::string& reason : reasons) words += "; " + reason;
  return words;
}

void log_fate_of_unwritten(Sessions& sessions) {
  uint64_t waiting = 0;
  uint64_t lost = 0;
  for (const auto& [id, session] : sessions.all) {
    // A job that lives hands its ring to the next daemon by itself.
    (session->is_kept() || session->goes_on() ? waiting : lost) += session->unwritten_events();
  }
  if (waiting > 0) spdlog::warn("{} events wait in shared memory for the next daemon", waiting);
  if (lost > 0) spdlog::error("{} events are lost", lost);
}

}  // namespace tfeventd::server
