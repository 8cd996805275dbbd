// What other threads and signal handlers can do while a thread stands still inside the library.

#include <pthread.h>
#include <sys/mman.h>

#include <atomic>
#include <thread>

#include "client/fixture.h"

namespace tfeventd::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::HasSubstr;
using testing::Not;

// Each test sets these in a forked child.
std::function<void()> in_handler;
std::function<void()> in_fork;

// Registered before the library's fork handler, so it runs after that one has taken its locks.
[[gnu::section(".preinit_array"), gnu::used]] void (*const kWatchForks)() = [] {
  ::pthread_atfork([] { in_fork ? in_fork() : void(); }, nullptr, nullptr);
};

void handle(int signal, std::function<void()> handler) {
  in_handler = std::move(handler);
  std::signal(signal, [](int) { in_handler(); });
}

// Logs a graph of 1 MiB. Halfway through the copy, `action` runs in a signal handler.
void interrupt_a_copy(Writer& writer, const std::function<void()>& action) {
  constexpr size_t kBytes = 1 << 20;
  auto* graph =
      static_cast<char*>(::mmap(nullptr, kBytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  ::mprotect(graph, kBytes / 2, PROT_READ);
  handle(SIGSEGV, [&] {
    action();
    ::mprotect(graph, kBytes, PROT_READ);
  });
  writer.graph({graph, kBytes});
}

// The same, for a fork() whose child ends at once.
void interrupt_a_fork(Writer&, const std::function<void()>& action) {
  // TSan may put the handler off until after the fork, and then runs it in the child too.
  handle(SIGUSR1, [&, parent = ::getpid()] { ::getpid() == parent ? action() : void(); });
  in_fork = [] { std::raise(SIGUSR1); };
  if (::fork() == 0) ::_exit(0);
}

using Interrupt = void (*)(Writer&, const std::function<void()>&);

class LongHold : public WithDaemon, public testing::WithParamInterface<Interrupt> {};

TEST_P(LongHold, TryScalarDeclinesAndDroppedAnswersUntilItIsOver) {
  const pid_t child = fork_to([&] {
    Writer writer = open();
    std::atomic<bool> held = false;
    std::atomic<bool> answered = false;
    std::jthread other([&] {
      wait_until("the lock to be held", [&] { return held.load(); });
      EXPECT_FALSE(writer.try_scalar("loss", 0.5, 7));
      EXPECT_FALSE(writer.try_scalar(std::string(1000, 't'), 0.5, 7));
      EXPECT_EQ(writer.dropped(), 0U);
      answered = true;
    });
    GetParam()(writer, [&] {
      held = true;
      while (!answered) std::this_thread::yield();
    });
    other.join();
    EXPECT_TRUE(writer.try_scalar("loss", 0.5, 8));
  });
  EXPECT_EQ(status_of_child(child), 0);
  EXPECT_THAT(daemon.steps("run"), AllOf(Contains(8), Not(Contains(7))));
}

TEST_P(LongHold, AHandlersCallsThrowAndTheWriterGoesOn) {
  const pid_t child = fork_to([&] {
    Writer writer = open();
    GetParam()(writer, [&] {
      EXPECT_THAT(error_of([&] { log_steps(writer, 7, 8); }).what(), HasSubstr("signal handler"));
      EXPECT_THAT(error_of([&] { writer.flush(); }).what(), HasSubstr("signal handler"));
      EXPECT_THAT(error_of([&] { writer.close(); }).what(), HasSubstr("signal handler"));
      EXPECT_THAT(error_of([&] { open("other"); }).what(), HasSubstr("signal handler"));
    });
    log_steps(writer, 8, 9);
  });
  EXPECT_EQ(status_of_child(child), 0);
  EXPECT_THAT(daemon.steps("run"), AllOf(Contains(8), Not(Contains(7))));
}

INSTANTIATE_TEST_SUITE_P(Of, LongHold, testing::Values(interrupt_a_copy, interrupt_a_fork),
                         [](const auto& way) { return way.index == 0 ? "ACopy" : "AFork"; });

using ShortHold = WithDaemon;

TEST_F(ShortHold, TryScalarWaitsItOut) {
  Writer writer = open();
  std::array<std::jthread, 3> threads;
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (int step = 0; step < 50'000; ++step) ASSERT_TRUE(writer.try_scalar("loss", 0.5, step));
    });
  }
}

bool exits_in_handler = false;

class ExitInAHandler : public WithDaemon {
 protected:
  static constexpr int kStatus = 42;

  static void exit_now() {
    exits_in_handler = true;
    std::exit(kStatus);
  }

  // A job logs ten steps to a static writer and then does `work`, which must end in exit_now().
  void expect_an_end(const std::function<void(Writer&)>& work) {
    const pid_t child = fork_to([&] {
      static Writer writer = open();
      log_steps(writer, 0, 10);
      work(writer);
    });
    EXPECT_EQ(status_of_child(child), W_EXITCODE(kStatus, 0));
    wait_until("the events", [&] { return daemon.steps("run") == steps_below(10); });
  }

  // Sends SIGUSR1 to the main thread once `arrive` has returned and that thread sleeps.
  static void signal_after(std::function<void()> arrive) {
    std::thread([arrive = std::move(arrive), main = ::pthread_self()] {
      arrive();
      wait_until("a sleep", [] { return read_file("/proc/self/stat").find(") S ") < 64; });
      ::pthread_kill(main, SIGUSR1);
    }).detach();
  }
};

TEST_F(ExitInAHandler, EndsAJobThatWasCopyingAnEvent) {
  expect_an_end([](Writer& writer) { interrupt_a_copy(writer, exit_now); });
}

TEST_F(ExitInAHandler, EndsAJobThatWasForking) {
  expect_an_end([](Writer& writer) { interrupt_a_fork(writer, exit_now); });
}

TEST_F(ExitInAHandler, EndsAJobThatWasConnectingToAnotherDaemon) {
  DaemonProcess silent;
  silent.process().signal(SIGSTOP);
  ::waitpid(silent.pid(), nullptr, WUNTRACED);
  expect_an_end([&](Writer&) {
    handle(SIGUSR1, exit_now);
    signal_after([] {});
    Writer::for_run("run", {.socket = silent.socket()});
  });
}

TEST_F(ExitInAHandler, EndsAJobThatWasGivingAWarning) {
  handle(SIGUSR1, exit_now);
  options.on_warning = [](std::string_view) { std::raise(SIGUSR1); };
  expect_an_end([](Writer& writer) { writer.warn_once("key", "a warning"); });
}

TEST_F(ExitInAHandler, EndsAJobThatWasWaitingForAFlush) {
  std::atomic<bool> waits = false;
  options.on_wait = [&] { waits = true; };
  expect_an_end([&](Writer& writer) {
    daemon.process().signal(SIGSTOP);
    const std::string stat = "/proc/" + std::to_string(daemon.pid()) + "/stat";
    wait_until("the daemon to stop", [&] { return read_file(stat).find(") T ") < 64; });
    handle(SIGUSR1, [&] {
      thaw_daemon();
      exit_now();
    });
    waits = false;
    signal_after([&] { wait_until("the flush to wait", [&] { return waits.load(); }); });
    writer.flush();
  });
}

}  // namespace

// Such an exit leaves the interrupted writer as it is, on purpose.
// NOLINTNEXTLINE(bugprone-reserved-identifier)
extern "C" __attribute__((visibility("default"))) int __lsan_is_turned_off() {
  return exits_in_handler ? 1 : 0;
}

}  // namespace tfeventd::test
