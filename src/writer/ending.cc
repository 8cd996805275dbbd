#include "writer/ending.h"

#include <spdlog/spdlog.h>
#include <sys/wait.h>

#include <csignal>

#include "tfeventd/events.pb.h"

namespace tfeventd::writer {
namespace {

using record::EndMark;

std::string name_of_signal(int number) {
  static constexpr std::pair<int, const char*> kNames[]{
      {SIGHUP, "SIGHUP"},   {SIGINT, "SIGINT"},   {SIGQUIT, "SIGQUIT"}, {SIGILL, "SIGILL"},
      {SIGTRAP, "SIGTRAP"}, {SIGABRT, "SIGABRT"}, {SIGBUS, "SIGBUS"},   {SIGFPE, "SIGFPE"},
      {SIGKILL, "SIGKILL"}, {SIGUSR1, "SIGUSR1"}, {SIGSEGV, "SIGSEGV"}, {SIGUSR2, "SIGUSR2"},
      {SIGPIPE, "SIGPIPE"}, {SIGALRM, "SIGALRM"}, {SIGTERM, "SIGTERM"}, {SIGXCPU, "SIGXCPU"},
      {SIGXFSZ, "SIGXFSZ"}, {SIGSYS, "SIGSYS"}};
  for (const auto& [signal, name] : kNames) {
    if (signal == number) return name;
  }
  return "signal " + std::to_string(number);
}

// The mark is not noted, since it does no harm if the next daemon writes it again.
void write_mark(OpenRun& open, const EndMark& mark) {
  const std::chrono::duration<double> now = std::chrono::system_clock::now().time_since_epoch();
  pb::Event event;
  event.set_wall_time(now.count());
  event.mutable_session_log()->set_status(pb::SessionLog::STOP);
  event.mutable_session_log()->set_msg(mark.message(open.client.peer.pid));
  store::Records records;
  records.add(event.SerializeAsString());
  store::Slice slice(std::move(records));
  slice.is_end_mark = true;
  const auto& job = open.lease->job();
  // It is none of the job's events, and so not worth holding up a successor.
  const std::chrono::seconds patience(open.client.turn.is_gone() ? 0 : 1);
  const std::error_code cause = open.try_for(patience, [&] {
    // Nor is it worth a run that was deleted, or a file of a job that has none.
    if (!open.client.shared.disk.status(open.run()->folder(), job->place().file)) return;
    open.run()->append(job, slice, [](auto&&...) {});
  });
  if (cause) spdlog::warn("{}: cannot log how its job ended: {}", open.label(), in_words(cause));
}

// A lazy run to which nothing was logged stays without a folder.
bool takes_marks(OpenRun& open) {
  if (!open.is_restored || !open.noted.has_begun) {
    if (open.lease && !open.is_proven) open.lease->end();
    return open.lease && open.is_proven;
  }
  if (open.spec.marks_end) open.take_lease();
  return open.lease != nullptr;
}

// `status` is as waitpid() gives it, if it is known.
void log_to_all(Client& client, OpenRuns& runs, std::optional<int> status, bool is_gone) {
  auto state = EndMark::State::kKilled;
  std::string cause = "killed or crashed";
  if (status && WIFEXITED(*status)) {
    state = *status == 0 ? EndMark::State::kFinished : EndMark::State::kFailed;
    cause = "exit status " + std::to_string(WEXITSTATUS(*status));
  } else {
    if (status) cause = name_of_signal(WTERMSIG(*status));
    if (status.value_or(SIGKILL) == SIGKILL && client.memory_kills &&
        client.shared.memory_kills.claim(*client.memory_kills, client.peer)) {
      cause = "SIGKILL: out of memory";
    }
  }
  std::set<std::string> marked;
  for (OpenRun* open : runs.all()) {
    // A forked worker is not the job, whose own writer tells.
    if (state == EndMark::State::kFinished || !(open->marks_death || open->spec.marks_end)) {
      log_end(*open, EndMark());
    } else if (open->lease && !marked.insert(open->lease->path()).second) {
      open->lease->end();
    } else {
      log_end(*open, {state, cause, !is_gone || (open->lease && open->lease->has_fellows())});
    }
  }
}

}  // namespace

void log_end(OpenRun& open, EndMark mark) {
  try {
    if (!takes_marks(open)) return;
    store::Job& job = *open.lease->job();
    const bool is_death = mark.state != EndMark::State::kFinished;
    if (is_death) job.has_died = true;
    const bool is_last = open.lease->end();
    if (is_death ? !std::exchange(open.has_died, true)
                 : is_last && job.marks_end && !job.has_died && !job.has_end.exchange(true)) {
      write_mark(open, mark);
    }
  } catch (const std::bad_alloc&) {
    spdlog::warn("out of memory: cannot log how process {} ended", open.client.peer.pid);
  } catch (const Refused&) {         // NOLINT(bugprone-empty-catch): its folder takes nothing.
  } catch (const store::Deleted&) {  // NOLINT(bugprone-empty-catch)
  }
}

void log_end(OpenRun& open, const pb::Ending& ending) {
  if (!pb::Ending::State_IsValid(ending.state()) || ending.cause().size() > record::kLongestCause) {
    throw Refused(fmt::format("an `ending` needs a known state, and a cause of at most {} bytes",
                              record::kLongestCause));
  }
  if (!open.spec.marks_end) return;
  log_end(open, {static_cast<EndMark::State>(ending.state()), ending.cause(), true});
}

void log_fate(Client& client, OpenRuns& runs, uint32_t fate) {
  log_to_all(client, runs, fate & ~queue::kFate, false);
  client.ring->set_logged_fate(fate);
}

void log_hang_up(Client& client, OpenRuns& runs) {
  if (const uint32_t fate = client.ring->untrusted_fate()) {
    return log_to_all(client, runs, fate & ~queue::kFate, true);
  }
  const auto marks = [](const OpenRun* open) { return open->marks_death || open->spec.marks_end; };
  const std::vector<OpenRun*> all = runs.all();
  if (std::ranges::none_of(all, marks)) return log_to_all(client, runs, 0, true);
  // The first release's clients say only that they end in order, and not with which status.
  const auto marks_end = [](const OpenRun* open) { return open->spec.marks_end; };
  if (!client.ring->has_died() && std::ranges::none_of(all, marks_end)) return;
  if (!client.may_be_anothers && lives_on(client.peer)) return;
  log_to_all(client, runs, wait_status_of(client.peer, client.socket), true);
}

}  // namespace tfeventd::writer
