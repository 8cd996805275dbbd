#include "launch/leftovers.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <fstream>
#include <functional>
#include <thread>

#include "launch/daemon_status.h"
#include "launch/processes.h"
#include "private_socket.h"
#include "text/quote.h"

namespace tfeventd::launch {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr const char* kMark = "_TFEVENTD_JOB";
constexpr auto kPause = 2ms;
constexpr std::string_view kDaemon = "tfeventd";
constexpr std::string_view kUploader = "tfeventd-upload";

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

void reap() {
  while (::waitpid(-1, nullptr, WNOHANG) > 0) {
  }
}

// A long wait is explained, and from then on SIGINT ends it.
void end_all(std::vector<Process> processes, int signal, const Say& warn) {
  constexpr auto kSilence = 10s;
  std::erase_if(processes, [&](const Process& process) { return ::kill(process.id, signal) != 0; });
  sigset_t interrupt;
  ::sigemptyset(&interrupt);
  const auto began = Clock::now();
  for (auto pause = kPause;; pause = std::min(2 * pause, 200ms)) {
    std::erase_if(processes, std::not_fn(&Process::is_alive));
    if (processes.empty()) return reap();
    if (Clock::now() - began > kSilence && ::sigismember(&interrupt, SIGINT) == 0) {
      warn("waiting for " + text::quote(processes[0].name) +
           " to store the job's last events; Ctrl-C ends the wait");
      ::sigaddset(&interrupt, SIGINT);
    }
    const timespec time{0, std::chrono::nanoseconds(pause).count()};
    if (::sigtimedwait(&interrupt, nullptr, &time) == SIGINT) return;
  }
}

// SIGTERM has them finish their work, and they give up by themselves if it makes no progress. What
// they say of that would be lost with a container's files.
void finish(std::string_view name, const Say& warn) {
  std::vector<Process> processes = processes_called(name);
  std::vector<std::ifstream> logs;
  logs.reserve(processes.size());
  for (const Process& each : processes) {
    logs.emplace_back(
        name == kDaemon ? each.value_of("--socket") + ".log" : each.value_of(kUploader) + "/log",
        std::ios::ate);
  }
  end_all(std::move(processes), SIGTERM, warn);
  for (std::ifstream& log : logs) {
    for (std::string line; std::getline(log, line);) warn(std::string(name) + ": " + line);
  }
}

// Waits until a daemon has finished with the processes that have ended.
void await_ended_clients(const std::string& socket, const Say& warn) {
  constexpr auto kPatience = 30s;
  const auto has_ended = [](const pb::Status::Client& client) {
    const auto pid = static_cast<pid_t>(client.pid());
    return !client.connected() || (::kill(pid, 0) != 0 && errno == ESRCH);
  };
  uint64_t events = 0;
  for (auto moved_at = Clock::now();; std::this_thread::sleep_for(kPause)) {
    reap();
    pb::Status status;
    try {
      status = status_of_daemon(socket);
    } catch (const std::runtime_error&) {
      return;
    }
    if (std::ranges::none_of(status.clients(), has_ended)) return;
    if (std::exchange(events, status.events()) != status.events()) moved_at = Clock::now();
    if (Clock::now() - moved_at > kPatience) {
      warn("the job's last events are still unwritten after 30 s without progress: see " + socket +
           ".log");
      return;
    }
  }
}

}  // namespace

void adopt_leftovers() {
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);
  // The tasks of a Slurm step share a daemon, which the last of them waits for.
  const std::string step = client::slurm_step();
  const std::string own =
      std::to_string(::getpid()) + "@" + std::to_string(Clock::now().time_since_epoch().count());
  ::setenv(kMark, (step.empty() || ::getpid() == 1 ? own : step).c_str(), 1);
}

void await_leftovers(bool was_killed, const Say& warn) {
  // The end of a namespace's first process is the end of all. So is, a moment later, that of a job
  // that was killed. Workers that outlive it must not log on until then, with no daemon left.
  const bool is_first = ::getpid() == 1;
  if (is_first || was_killed) {
    end_all(jobs_processes([](const Process& each) { return each.is_descendant && logs(each); }),
            SIGKILL, warn);
  }
  // Other tasks must keep their daemon, and Slurm must hear at once that this one has failed.
  const bool others_log = !is_first && !jobs_processes(logs).empty();
  // The usual one may have been there before the job, and then it is not ours to end.
  std::set<std::string> sockets{client::private_socket()};
  for (const Process& daemon : processes_called(kDaemon)) {
    const std::string socket = daemon.value_of("--socket");
    sockets.erase(socket);
    if (others_log) sockets.insert(socket);
  }
  for (const std::string& socket : sockets) await_ended_clients(socket, warn);
  if (others_log) return;
  finish(kDaemon, warn);
  finish(kUploader, warn);
}

}  // namespace tfeventd::launch
