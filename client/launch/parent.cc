#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <sysexits.h>
#include <unistd.h>

#include <csignal>
#include <cstring>

#include "launch/leftovers.h"
#include "launch/parent.h"
#include "launch/witness.h"
#include "os/error.h"
#include "text/quote.h"

namespace tfeventd::launch {
namespace {

// All but those with which a terminal stops its jobs.
sigset_t forwarded_signals() {
  sigset_t signals;
  ::sigfillset(&signals);
  for (const int stop : {SIGTSTP, SIGTTIN, SIGTTOU}) ::sigdelset(&signals, stop);
  return signals;
}

pid_t start(char** command, const Say& fail) {
  const sigset_t signals = forwarded_signals();
  sigset_t before;
  ::sigprocmask(SIG_BLOCK, &signals, &before);
  // Were it ignored, there would be no status to wait for.
  const auto on_child = std::signal(SIGCHLD, SIG_DFL);
  const pid_t parent = ::getpid();
  const pid_t child = ::fork();
  if (child < 0) os::fail("fork");
  if (child > 0) return child;

  // SIGKILL cannot be forwarded.
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (::getppid() != parent) ::_exit(1);
  std::signal(SIGCHLD, on_child);
  ::sigprocmask(SIG_SETMASK, &before, nullptr);
  ::execvp(command[0], command);
  const int error = errno;
  fail("cannot run " + text::quote(command[0]) + ": " + std::strerror(error));
  ::_exit(error == ENOENT ? 127 : 126);  // As a shell does.
}

int await(pid_t child) {
  const sigset_t signals = forwarded_signals();
  Witness witness(signals);
  while (true) {
    const int signal = ::sigwaitinfo(&signals, nullptr);
    if (signal < 0) continue;
    // A job that has left our group, as a shell does, gets nothing that is sent to it.
    const bool got_it_too =
        signal == SIGCHLD || (witness.has_seen(signal) && ::getpgid(child) == ::getpgrp());
    if (!got_it_too) ::kill(child, signal);
    for (siginfo_t ended{};
         ::waitid(P_ALL, 0, &ended, WEXITED | WNOHANG | WNOWAIT) == 0 && ended.si_pid != 0;) {
      // Before Linux 6.16 the daemon can see the signal only until the job is collected.
      if (ended.si_pid == child && ended.si_code != CLD_EXITED) ::poll(nullptr, 0, 50);
      int status = 0;
      if (::waitpid(ended.si_pid, &status, 0) == child) return status;
    }
  }
}

// A namespace's first process cannot die of its own signal, and so gives a shell's status.
int die_of(int signal) {
  const rlimit no_core{};
  ::setrlimit(RLIMIT_CORE, &no_core);
  ::prctl(PR_SET_DUMPABLE, 0);
  std::signal(signal, SIG_DFL);
  sigset_t only;
  ::sigemptyset(&only);
  ::sigaddset(&only, signal);
  ::sigprocmask(SIG_UNBLOCK, &only, nullptr);
  if (::getpid() != 1) std::raise(signal);
  return 128 + signal;
}

}  // namespace

int run_as_parent(char** command, const Say& warn, const Say& fail) {
  const Vigil::Seconds patience = Vigil::chosen_patience();
  adopt_leftovers();
  const int status = await(start(command, fail));
  // A shell passes a death by a signal on as such a status.
  const bool was_killed = WIFSIGNALED(status) || WEXITSTATUS(status) > 128;
  Vigil vigil(patience, warn);
  const Unstored unstored = await_leftovers(was_killed, vigil, warn);
  unstored.report(warn, fail);
  if (status == 0 && unstored.are_any_lost()) return EX_IOERR;
  return WIFEXITED(status) ? WEXITSTATUS(status) : die_of(WTERMSIG(status));
}

}  // namespace tfeventd::launch
