#include "links.h"

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdlib>
#include <list>
#include <vector>

#include "cause.h"

namespace tfeventd::client {
namespace {

struct Entry {
  std::shared_ptr<Link> link;
  size_t users = 0;
  std::string mount;
};

struct Registry {
  os::Mutex mutex;  // Before any link's. Held while a link starts or stops, so no fork sees that.
  std::list<Entry> live GUARDED_BY(mutex);
  // Never destroyed: their threads and waiters are the parent's.
  std::list<Entry> inherited GUARDED_BY(mutex);
  std::vector<std::function<void(int)>> told_of_failure GUARDED_BY(mutex);
};

// Neither orders anything.
constinit std::atomic<bool> has_exit_begun{false};
constinit std::atomic<std::terminate_handler> jobs_terminate{nullptr};

// exit() destroys its own thread's objects before the static ones.
struct ExitWatch {
  ~ExitWatch() {
    if (::syscall(SYS_gettid) == ::getpid()) note_exiting();
  }
};

Registry& registry();

// The analysis cannot follow locks that one handler takes, in a loop, and another lets go.
void before_fork() TFEVENTD_LOCKING(no_thread_safety_analysis) {
  CallMark::set(CallMark::kLocking);
  registry().mutex.lock();
  for (const Entry& entry : registry().live) entry.link->before_fork();
}

template <bool kInChild>
TFEVENTD_LOCKING(no_thread_safety_analysis)
void after_fork() {
  Registry& all = registry();
  for (const Entry& entry : all.live) entry.link->after_fork(kInChild);
  if (kInChild) {
    all.inherited.splice(all.inherited.end(), all.live);
    all.told_of_failure.clear();
    has_exit_begun = false;
  }
  all.mutex.unlock();
  CallMark::set(CallMark::kClear);
}

// For good, so that no other thread stops them.
std::vector<std::shared_ptr<Link>> hold_links() {
  Registry& all = registry();
  std::vector<std::shared_ptr<Link>> links;
  const CallLock lock(all.mutex);
  for (Entry& entry : all.live) {
    ++entry.users;
    links.push_back(entry.link);
  }
  return links;
}

// An exception that nobody catches ends in abort(), and destroys no writer.
[[noreturn]] void at_terminate() {
  if (std::current_exception() && CallMark::state() == CallMark::kClear) {
    try {
      const std::string cause = storable_cause(current_exception_in_words());
      for (const auto& link : hold_links()) link->end(nullptr, Writer::Ending::kFailed, cause);
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the signal has to do.
    }
  }
  if (const std::terminate_handler next = jobs_terminate) next();
  std::abort();
}

void tell_of_failure(int status) {
  std::vector<std::function<void(int)>> waiting;
  {
    const CallLock lock(registry().mutex);
    waiting.swap(registry().told_of_failure);
  }
  for (const auto& tell : waiting) {
    try {
      tell(status);
    } catch (const std::exception& error) {
      print_warning(error.what());
    }
  }
}

// A container or a Slurm step may take the daemon down as soon as the job has ended.
void at_exit(int status, void* /*unused*/) {
  status &= 0xff;
  Registry& all = registry();
  // The exit() of a signal handler. What was published is as safe as after a kill.
  if (CallMark::state() == CallMark::kLocking) {
    if (!all.mutex.try_lock()) return;
    const os::Lock lock(all.mutex, std::adopt_lock);
    for (const Entry& entry : all.live) entry.link->end_well(status);
    return;
  }
  if (status != 0) tell_of_failure(status);
  for (const auto& link : hold_links()) link->finish_at_exit(status);
}

// Never destroyed, so that a writer may be a static object.
Registry& registry() {
  static Registry* const instance = [] {
    ::pthread_atfork(before_fork, after_fork<false>, after_fork<true>);
    ::on_exit(at_exit, nullptr);
    return new Registry;
  }();
  return *instance;
}

// Made as the library loads: a fork in the middle of a first use would leave the child stuck in it.
[[maybe_unused]] const Registry& kMadeEarly = registry();

void stop_unused(Registry& all) REQUIRES(all.mutex) {
  all.live.remove_if([](const Entry& entry) {
    if (entry.users > 0 || !entry.link->delivered()) return false;
    entry.link->stop();
    return true;
  });
}

}  // namespace

std::shared_ptr<Link> acquire_link(const Endpoint& endpoint, const std::string& mount,
                                   std::chrono::milliseconds timeout,
                                   const protocol::Welcome* known) {
  Registry& all = registry();
  const CallLock lock(all.mutex);
  if (!has_exit_begun) thread_local const ExitWatch watch;
  if (jobs_terminate == nullptr) jobs_terminate = std::set_terminate(at_terminate);
  stop_unused(all);
  for (Entry& entry : all.live) {
    if (entry.link->endpoint().socket != endpoint.socket || entry.mount != mount) continue;
    ++entry.users;
    return entry.link;
  }
  return all.live.emplace_back(Entry{std::make_shared<Link>(endpoint, timeout, known), 1, mount})
      .link;
}

bool is_exiting() {
  return has_exit_begun;
}

void note_exiting() {
  has_exit_begun = true;
}

void if_exit_fails(std::function<void(int status)> tell) {
  const CallLock lock(registry().mutex);
  registry().told_of_failure.push_back(std::move(tell));
}

void release_link(const Link& link) {
  Registry& all = registry();
  const CallLock lock(all.mutex);
  for (Entry& entry : all.live) {
    if (entry.link.get() == &link) --entry.users;
  }
  stop_unused(all);
}

}  // namespace tfeventd::client
