#include "writer/open_run.h"

#include "store/file_name.h"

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

}  // namespace

void OpenRun::open_now() {
  const std::error_code cause = try_for({}, [this] {
    look_up(*this);
    if (!spec.lazy) run()->start(lease->job());
  });
  if (is_about_the_name(cause) || is_denial(cause)) refuse(*this, cause);
  is_proven = !cause && !spec.lazy;
  // After a backlog that is still to come, the job has to begin again.
  if (lease && !client.turn.predecessor(*lease)) note_job_file(lease->job()->file().value_or(""));
}

void OpenRun::note_job_file(const std::string& name) {
  if (name == noted_job_file) return;
  client.ring->note_job_file(handle, name);
  noted_job_file = name;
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
      tell(pb::Notice::WARNING,
           label() +
               ": a process that has ended may still have events for it, behind another run that "
               "is held up. They will come after this process's; `tfeventctl status` shows that "
               "run");
      break;
    }
    client.activity.begin_try(spec.name, run(), {});
    client.activity.end_try(*client.ring, predecessor->held_up);
    if (told_causes.empty()) tell_held_up(predecessor->held_up);
    client.activity.pause_until(Clock::now() + 2ms);
  }
  tell_held_up("");
  if (is_restored) {
    retry([this] { refuse_if_hopeless(*this, [this] { run()->adopt_earlier_files(); }); });
  }
  has_its_turn = true;
}

}  // namespace tfeventd::writer
