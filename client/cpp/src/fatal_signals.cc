#include "fatal_signals.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdlib>

#include "call_mark.h"
#include "containment.h"
#include "last_words.h"

namespace tfeventd::client {
namespace {

using SignalAction = struct sigaction;

struct FatalSignal {
  const int number;
  SignalAction jobs{};  // The handler that was there before ours.
  // Whether `jobs` counts. Its store pairs with the handler's load, and makes `jobs` visible.
  std::atomic<bool> is_passed_on{false};
  WaitDebt<100> guesses{};
};

constinit std::array<FatalSignal, 6> fatal_signals{
    {{SIGSEGV}, {SIGBUS}, {SIGFPE}, {SIGILL}, {SIGABRT}, {SIGTERM}}};
// Neither orders anything.
constinit std::atomic<bool> are_signals_caught{false};
constinit std::atomic<bool> is_first_spared{true};

void on_fatal_signal(int number, siginfo_t* info, void* context);

SignalAction action_for(int number) {
  SignalAction action{};
  ::sigaction(number, nullptr, &action);
  return action;
}

void catch_if_default(FatalSignal& signal) {
  if (action_for(signal.number).sa_handler != SIG_DFL) return;
  // A handler would cut the job's sleeps short, for a signal that it ignores.
  if (signal.number == SIGTERM && ::getpid() == 1 && is_first_spared) return;
  SignalAction ours{};
  ours.sa_sigaction = on_fatal_signal;
  ours.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART;
  ::sigfillset(&ours.sa_mask);
  signal.is_passed_on = false;
  ::sigaction(signal.number, &ours, nullptr);
}

// With that handler's mask and flags, so that it runs as it would have.
void catch_before_jobs_handler(FatalSignal& signal) {
  SignalAction action = action_for(signal.number);
  // A job that handles SIGTERM does not die of it.
  if (signal.number == SIGTERM || action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN ||
      action.sa_sigaction == on_fatal_signal) {
    return;
  }
  signal.jobs = action;
  signal.is_passed_on = true;
  action.sa_sigaction = on_fatal_signal;
  action.sa_flags = static_cast<int>((action.sa_flags | SA_SIGINFO) & ~SA_RESETHAND);
  ::sigaction(signal.number, &action, nullptr);
}

// A handler of the job's may end the process without coming back, as faulthandler does, so the
// words come first. Or it may go on, as a JVM's does all the time, so they get a budget.
void guess_at_death(FatalSignal& signal, const auto& jobs_part) {
  using Steady = std::chrono::steady_clock;
  constexpr std::chrono::milliseconds kBudget{100};
  const auto began = Steady::now();
  const auto owed = signal.guesses.at(began);
  if (owed > kBudget) return jobs_part();
  const int error = errno;
  say_last_words();
  errno = error;
  const auto ended = Steady::now();
  // A handler that leaves by longjmp() costs the hold too.
  signal.guesses.set(ended, owed + (ended - began) + kHoldAfterLastWords);
  jobs_part();
  if (signal.number == SIGABRT) return;  // abort() goes on to kill.
  signal.guesses.set(ended, owed + (ended - began));
  end_hold();
}

void pass_on(FatalSignal& signal, siginfo_t* info, void* context) {
  if ((signal.jobs.sa_flags & SA_RESETHAND) != 0) signal.is_passed_on = false;
  guess_at_death(signal, [&] {
    if ((signal.jobs.sa_flags & SA_SIGINFO) != 0) {
      signal.jobs.sa_sigaction(signal.number, info, context);
    } else {
      signal.jobs.sa_handler(signal.number);
    }
  });
  // If it has stepped aside for the death, that comes by here first.
  catch_if_default(signal);
}

// The signal comes again as the handler returns, so a core dump shows the job where it was, and the
// signal's first cause. `info` and `context` may be null.
void die_by_default(FatalSignal& signal, siginfo_t* info, ucontext_t* context) {
  const int error = errno;
  await_end_of_hold();  // A thread that began to die earlier decides how the process ends.
  // A namespace's first process ignores a signal that it raises. It dies when its fault recurs,
  // and if the signal was only sent, it lives on. abort() then goes on to kill it.
  const bool lives_on = ::getpid() == 1 && info != nullptr && info->si_code <= 0;
  if (!lives_on || (signal.number == SIGABRT && info->si_pid == 1)) tell_fate(signal.number);
  say_last_words();
  std::signal(signal.number, SIG_DFL);
  if (info == nullptr || ::syscall(SYS_rt_tgsigqueueinfo, ::getpid(), ::syscall(SYS_gettid),
                                   signal.number, info) != 0) {
    std::raise(signal.number);
  }
  // It may have come during ppoll() or the like, whose caller blocks it.
  if (context != nullptr) ::sigdelset(&context->uc_sigmask, signal.number);

  if (lives_on) {
    sigset_t only;
    ::sigemptyset(&only);
    ::sigaddset(&only, signal.number);
    ::pthread_sigmask(SIG_UNBLOCK, &only, nullptr);
    catch_if_default(signal);
    end_hold();
  }
  errno = error;
}

void on_fatal_signal(int number, siginfo_t* info, void* context) {
  FatalSignal& signal = *std::ranges::find(fatal_signals, number, &FatalSignal::number);
  if (signal.is_passed_on) return pass_on(signal, info, context);
  const SignalAction current = action_for(number);
  const bool is_ours = current.sa_sigaction == on_fatal_signal;
  if (is_ours && (current.sa_flags & SA_SIGINFO) != 0) {
    return die_by_default(signal, info, static_cast<ucontext_t*>(context));
  }
  // A later handler has called this one, perhaps with no more than the number. It would have
  // skipped the default, and may mean to live on; but a fault that nobody handles would recur
  // without end.
  if (!is_ours && (number == SIGTERM || number == SIGABRT)) return guess_at_death(signal, [] {});
  die_by_default(signal, nullptr, nullptr);
}

void on_exit_call(int status, void* /*unused*/) {
  await_end_of_hold();
  // A handler's exit() on top of a writer's call cannot wait in the usual way, which takes locks.
  if (CallMark::state() != CallMark::kLocking) return;
  tell_fate(W_EXITCODE(status & 0xff, 0));
  say_last_words();
}

// The calling thread's stack for signal handlers, unless it has one.
class SignalStack {
 public:
  SignalStack() {
    if (current().ss_flags != SS_DISABLE) return;
    void* memory = ::mmap(nullptr, kBytes, PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (memory == MAP_FAILED) return;
    ::mprotect(memory, 1, PROT_NONE);
    const stack_t stack{.ss_sp = memory_ = memory, .ss_size = kBytes};
    ::sigaltstack(&stack, nullptr);
  }
  SignalStack(const SignalStack&) = delete;
  SignalStack& operator=(const SignalStack&) = delete;

  // Whoever has replaced it may yet put it back, and a handler that calls exit() is still on it.
  ~SignalStack() {
    const stack_t none{.ss_flags = SS_DISABLE};
    if (memory_ != nullptr && current().ss_sp == memory_ && ::sigaltstack(&none, nullptr) == 0) {
      ::munmap(memory_, kBytes);
    }
  }

 private:
  static constexpr size_t kBytes = 512 << 10;  // The job's handlers may run on it too.

  static stack_t current() {
    stack_t stack{};
    ::sigaltstack(nullptr, &stack);
    return stack;
  }

  void* memory_ = nullptr;
};

}  // namespace

void catch_fatal_signals() {
  static constinit std::atomic<pid_t> decided_in{0};  // A child may be in another container.
  if (!are_signals_caught && decided_in.exchange(::getpid()) != ::getpid() &&
      daemon_would_die_with_job() && !launcher_stays()) {
    is_first_spared = first_process_is_spared();
    // Only now: a handler that comes later may call ours, which must not call it back.
    for (FatalSignal& signal : fatal_signals) catch_before_jobs_handler(signal);
    ::on_exit(on_exit_call, nullptr);
    std::at_quick_exit(say_last_words);
    are_signals_caught = true;
  }
  if (!catch_fatal_signals_again()) return;
  thread_local const SignalStack stack;
}

bool catch_fatal_signals_again() {
  if (!are_signals_caught) return false;
  std::ranges::for_each(fatal_signals, catch_if_default);
  return true;
}

}  // namespace tfeventd::client
