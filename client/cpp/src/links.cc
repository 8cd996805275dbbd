#include "links.h"

#include <pthread.h>

#include <cstdlib>
#include <list>
#include <vector>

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
  if (kInChild) all.inherited.splice(all.inherited.end(), all.live);
  all.mutex.unlock();
  CallMark::set(CallMark::kClear);
}

// A container or a Slurm step may take the daemon down as soon as the job has ended.
void at_exit() {
  Registry& all = registry();
  // The exit() of a signal handler. What was published is as safe as after a kill.
  if (CallMark::state() == CallMark::kLocking) {
    if (!all.mutex.try_lock()) return;
    const os::Lock lock(all.mutex, std::adopt_lock);
    for (const Entry& entry : all.live) entry.link->end_well();
    return;
  }
  std::vector<std::shared_ptr<Link>> links;
  {
    const CallLock lock(all.mutex);
    for (Entry& entry : all.live) {
      ++entry.users;  // So that no other thread stops it.
      links.push_back(entry.link);
    }
  }
  for (const auto& link : links) link->finish_at_exit();
}

// Never destroyed, so that a writer may be a static object.
Registry& registry() {
  static Registry* const instance = [] {
    ::pthread_atfork(before_fork, after_fork<false>, after_fork<true>);
    std::atexit(at_exit);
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
  stop_unused(all);
  for (Entry& entry : all.live) {
    if (entry.link->endpoint().socket != endpoint.socket || entry.mount != mount) continue;
    ++entry.users;
    return entry.link;
  }
  return all.live.emplace_back(Entry{std::make_shared<Link>(endpoint, timeout, known), 1, mount})
      .link;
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
