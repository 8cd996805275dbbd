#include "launch/leftovers.h"

#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <fstream>
#include <functional>
#include <set>

#include "containment.h"
#include "launch/daemon_status.h"
#include "launch/processes.h"
#include "private_daemon.h"
#include "private_socket.h"
#include "queue/named_rings.h"
#include "text/quote.h"

namespace tfeventd::launch {
namespace {

using Clock = std::chrono::steady_clock;

constexpr const char* kMark = "_TFEVENTD_JOB";
constexpr std::string_view kDaemon = "tfeventd";
constexpr std::string_view kUploader = "tfeventd-upload";

Clock::time_point job_began;

std::vector<Process> jobs_processes(const auto& is_wanted) {
  std::vector<Process> found = live_processes(std::string(kMark) + "=" + std::getenv(kMark));
  std::erase_if(found, std::not_fn(is_wanted));
  return found;
}

std::vector<Process> processes_called(std::string_view name) {
  return jobs_processes([&](const Process& process) { return process.name == name; });
}

bool logs(const Process& process) {
  return process.name != kDaemon && process.maps_a_ring();
}

void end_all(std::vector<Process> processes, int signal, Vigil& vigil) {
  std::erase_if(processes, [&](const Process& process) { return ::kill(process.id, signal) != 0; });
  if (processes.empty()) return;
  const std::string name = processes[0].name;
  vigil.wait_until(name, [&] {
    std::erase_if(processes, std::not_fn(&Process::is_alive));
    return processes.empty();
  });
}

// SIGTERM has them finish their work, and they give up by themselves if it makes no progress. What
// they say of that would be lost with a container's files.
void finish(const std::vector<Process>& processes, Vigil& vigil, Unstored& unstored,
            const Say& warn) {
  struct Log {
    std::string name, spool;
    std::ifstream lines;
  };
  std::vector<Log> logs;
  logs.reserve(processes.size());
  for (const Process& each : processes) {
    const std::string spool = each.value_of(kUploader);
    const std::string log = spool.empty() ? each.value_of("--socket") + ".log" : spool + "/log";
    logs.push_back({each.name, spool, std::ifstream(log, std::ios::ate)});
  }
  end_all(processes, SIGTERM, vigil);
  for (Log& log : logs) {
    for (std::string line; std::getline(log.lines, line);) {
      warn(log.name + ": " + line);
      unstored.add_from_log(line, log.spool);
    }
    if (vigil.is_interrupted() && !log.spool.empty()) {
      warn("the spool " + text::quote(log.spool) + " may hold events that are not uploaded");
    }
  }
}

bool has_ended(const pb::Status::Client& client) {
  return !client.connected() ||
         (::kill(static_cast<pid_t>(client.pid()), 0) != 0 && errno == ESRCH);
}

// What an earlier job has left is not this one's to wait for.
bool is_awaited(const pb::Status::Client& client) {
  const Clock::time_point made{std::chrono::nanoseconds(client.adopted_from())};
  return has_ended(client) && (client.adopted_from() == 0 || made >= job_began);
}

bool has_live_clients(const pb::Status& status) {
  return std::ranges::any_of(status.clients(), [](const pb::Status::Client& client) {
    return client.ring() && !has_ended(client);
  });
}

// Waits until a daemon has finished with the processes that have ended, for as long as any of their
// runs moves. Returns its last status, which is empty if it does not answer.
pb::Status await_ended_clients(const std::string& socket, Vigil& vigil) {
  pb::Status status;
  std::pair<uint64_t, uint64_t> progress;
  auto moved_at = Clock::now();
  vigil.wait_until(kDaemon, [&] {
    try {
      status = status_of_daemon(socket);
    } catch (const std::runtime_error&) {
      status.Clear();
    }
    // The daemon's count moves within a batch too, but also for other jobs.
    std::pair<uint64_t, uint64_t> now{has_live_clients(status) ? 0 : status.events(), 0};
    for (const pb::Status::Client& client : status.clients()) {
      if (is_awaited(client)) now.second += client.backlog_bytes() + client.unwritten_events() + 1;
    }
    if (std::exchange(progress, now) != now) moved_at = Clock::now();
    return now.second == 0 || Clock::now() - moved_at > vigil.patience();
  });
  return status;
}

void note_backlogs(const pb::Status& status, bool lives_on, Unstored& unstored, const Say& warn) {
  if (std::ranges::none_of(status.clients(), is_awaited)) return;
  for (const pb::Status::Client& client : status.clients()) {
    if (!is_awaited(client)) continue;
    unstored.add_backlog(client.unwritten_events(), lives_on, client.kept());
  }
  for (const pb::Status::Run& run : status.runs()) {
    if (!run.held_up().empty()) warn("run " + text::quote(run.name()) + ": " + run.held_up());
  }
}

// The daemon may have been killed with the job. One that is asked anything adopts what they left.
void replace_killed_daemon(const std::string& socket, const Say& warn) {
  const auto is_left = [](const queue::NamedRing& ring) {
    const os::Fd file = queue::open_own(ring);
    return file && !queue::is_held(file);
  };
  const auto answers = [&] {
    try {
      status_of_daemon(socket);
      return true;
    } catch (const std::runtime_error&) {
      return false;
    }
  };
  try {
    if (std::ranges::none_of(queue::named_rings(queue::ring_folder()), is_left)) return;
    client::reach_private_daemon(socket, std::chrono::seconds(10), answers);
  } catch (const std::runtime_error& error) {
    warn("events may wait in " + text::quote(queue::ring_folder().native()) + ": " + error.what());
  }
}

}  // namespace

void adopt_leftovers() {
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);
  client::announce_launcher();
  // The tasks of a Slurm step share a daemon, which the last of them waits for.
  const std::string step = client::slurm_step();
  job_began = Clock::now();
  const std::string own =
      std::to_string(::getpid()) + "@" + std::to_string(job_began.time_since_epoch().count());
  ::setenv(kMark, (step.empty() || ::getpid() == 1 ? own : step).c_str(), 1);
}

Unstored await_leftovers(bool was_killed, Vigil& vigil, const Say& warn) {
  // The end of a namespace's first process is the end of all. So is, a moment later, that of a job
  // that was killed. Workers that outlive it must not log on until then, with no daemon left.
  const bool is_first = ::getpid() == 1;
  if (is_first || was_killed) {
    end_all(jobs_processes([](const Process& each) { return each.is_descendant && logs(each); }),
            SIGKILL, vigil);
  }
  // Other tasks must keep their daemon, and Slurm must hear at once that this one has failed.
  const bool others_log = !is_first && !jobs_processes(logs).empty();

  const std::string usual = client::private_socket();
  replace_killed_daemon(usual, warn);
  // The usual one may have been there before the job, and then it is not ours to end.
  std::vector<Process> daemons = processes_called(kDaemon);
  std::set<std::string> sockets{usual};
  for (const Process& daemon : daemons) sockets.insert(daemon.value_of("--socket"));
  Unstored unstored;
  for (const std::string& socket : sockets) {
    const pb::Status status = await_ended_clients(socket, vigil);
    const bool is_in_use = others_log || (!is_first && has_live_clients(status));
    note_backlogs(status, is_in_use || !client::daemon_would_die_with_job(), unstored, warn);
    // One with a backlog may yet store it, if the container or the step goes on after all.
    if (is_in_use || std::ranges::any_of(status.clients(), is_awaited)) {
      std::erase_if(daemons,
                    [&](const Process& each) { return each.value_of("--socket") == socket; });
    }
  }
  finish(daemons, vigil, unstored, warn);
  if (!others_log) finish(processes_called(kUploader), vigil, unstored, warn);
  return unstored;
}

}  // namespace tfeventd::launch
