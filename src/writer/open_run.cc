#include "writer/open_run.h"

#include "store/file_name.h"
#include "writer/adoption.h"

namespace tfeventd::writer {
namespace {

using namespace std::chrono_literals;
using store::is_about_the_name;
using store::is_denial;

[[noreturn]] void refuse(OpenRun& open, std::error_code cause) {
  open.refusal = open.cannot_write(open.label(), cause);
  open.lease.reset();
  throw Refused(*open.refusal);
}

void look_up(OpenRun& open) {
  Client& client = open.client;
  open.spec.is_alive = !client.turn.is_gone();
  open.lease = client.shared.store.open(open.spec, client.turn.id(),
                                        client.turn.runs_beside(client.is_inherited));
  open.spec.new_file = false;
  open.told = open.run()->health().cursor();
  open.refusal.reset();
}

// Of a run that an earlier daemon opened, only its folder can tell.
bool has_been_written(const OpenRun& open) {
  if (open.is_proven || (open.lease && open.run()->has_had_a_file())) return true;
  if (!open.is_restored || !open.lease) return open.is_restored && !open.spec.lazy;
  try {
    return !store::latest_event_file(open.client.shared.disk.list(open.run()->folder())).empty();
  } catch (const std::system_error&) {
    return !open.spec.lazy;
  }
}

void refuse_if_hopeless(OpenRun& open, const OpenRun::Attempt& call) {
  try {
    call();
  } catch (const std::system_error& error) {
    const bool is_bad_name = is_about_the_name(error.code());
    if (is_bad_name && !open.lease) refuse(open, error.code());
    if ((is_bad_name || is_denial(error.code())) && !has_been_written(open)) {
      refuse(open, error.code());
    }
    throw;
  }
}

// Most backlogs are gone in a moment, and most clients that have gone have none.
bool is_behind_a_backlog(OpenRun& open) {
  for (const auto end = Clock::now() + 200ms;;) {
    const auto predecessor = open.client.turn.predecessor(*open.lease);
    if (!predecessor) return false;
    const bool lasts = predecessor->overdue || !predecessor->held_up.empty();
    if (lasts || open.spec.lazy || Clock::now() > end) return true;
    open.client.activity.pause_until(Clock::now() + 500us);
  }
}

// For a job that gets no file at once. If its `open` has waited, the latest may be its successor's.
void note_witness(OpenRun& open) {
  if (open.client.was_held_up || !open.spec.is_alive) return;
  const std::vector<std::string> names = open.client.shared.disk.list(open.run()->folder());
  open.lease->job()->set_witness(store::latest_event_file(names));
}

// For another client, which is `held_up` if that is not empty.
void wait_a_moment(OpenRun& open, const std::string& held_up) {
  Client& client = open.client;
  client.activity.begin_try(open.spec.name, open.run(), {});
  client.activity.end_try(*client.ring, held_up);
  if (open.told_causes.empty()) open.tell_held_up(held_up);
  client.activity.pause_until(Clock::now() + 2ms);
}

}  // namespace

void OpenRun::open_now() {
  bool comes_later = false;
  const std::error_code cause = try_for({}, [&] {
    look_up(*this);
    throw_if_deleted();
    comes_later = is_behind_a_backlog(*this);
    if (spec.lazy) return;
    if (comes_later) note_witness(*this);
    // A loader that is running would not go back from this job's file to the backlog's.
    comes_later ? run()->probe() : run()->start(lease->job());
  });
  if (is_about_the_name(cause) || is_denial(cause)) refuse(*this, cause);
  is_proven = !cause && !spec.lazy;
  if (!lease) return;
  if (cause && !spec.lazy) std::ignore = try_for({}, [&] { note_witness(*this); });
  // After a backlog that is still to come, the job has to begin again.
  const auto begun = comes_later ? std::nullopt : lease->job()->file();
  note_job(begun.value_or(lease->job()->place().file), begun.has_value());
}

void OpenRun::throw_if_deleted() {
  if (!told_causes.empty()) client.turn.look_for_hang_ups();  // The socket thread may be slower.
  if (client.was_held_up) note_hold_up();
  if (!lease || !client.turn.is_gone()) return;
  const std::string folder = lease->path() + '/';
  try {
    run()->throw_if_deleted(*lease->job());
  } catch (const store::Deleted&) {
    client.deleted_folders.insert(folder);
    throw;
  }
  // Nor does a run come back by being opened again, or as the parent of a new one.
  if (!lease->job()->place().file.empty() || !lease->job()->is_late()) return;
  if (!client.has_looked_for_deleted || !told_causes.empty()) look_for_deleted_runs(client);
  const auto holds_it = [&](const std::string& deleted) { return folder.starts_with(deleted); };
  if (std::ranges::any_of(client.deleted_folders, holds_it)) throw store::Deleted();
}

void OpenRun::note_hold_up() {
  client.was_held_up = true;
  if (lease) lease->job()->was_held_up = true;
}

void OpenRun::note_job(const std::string& file, bool has_begun) {
  if (!file.empty() && file == noted.place.file && has_begun == noted.has_begun) return;
  noted = {lease->job()->place(), has_begun};
  noted.place.file = file;
  client.ring->note_job(handle, noted.text());
}

void OpenRun::take_lease() {
  if (!lease) retry([this] { refuse_if_hopeless(*this, [this] { look_up(*this); }); });
}

void OpenRun::prove_folder(const Attempt& call) {
  refuse_if_hopeless(*this, call);
  is_proven = true;
}

void OpenRun::await_turn() {
  take_lease();
  if (has_its_turn) return;
  while (const auto predecessor = client.turn.predecessor(*lease)) {
    if (predecessor->overdue) {
      // The job that is passed may have its last file in common with this one.
      if (!lease->job()->has_events) run()->leave_file_of_others(*lease->job());
      break;
    }
    if (!predecessor->held_up.empty()) note_hold_up();
    wait_a_moment(*this, predecessor->held_up);
  }
  tell_held_up("");
  if (is_restored) {
    retry([this] { refuse_if_hopeless(*this, [this] { run()->adopt_earlier_files(); }); });
  }
  has_its_turn = true;
}

void OpenRun::await_ended() {
  client.turn.look_for_hang_ups();
  if (refusal || !client.turn.others_have_gone()) return;
  take_lease();
  queue::Note note = client.ring->note();
  Clock::time_point seen;
  while (const auto ended = client.turn.ended_writer(*lease, spec.name)) {
    client.ring->set_awaits_ended(true);
    if (std::exchange(seen, ended->progressed_at) != ended->progressed_at) {
      ++note.events_done;  // Outside a batch it means nothing else.
      client.ring->set_note(note);
    }
    wait_a_moment(*this, ended->held_up);
  }
  client.ring->set_awaits_ended(false);
  if (!told_causes.empty()) client.ring->set_lagging(false);
  tell_held_up("");
}

}  // namespace tfeventd::writer
