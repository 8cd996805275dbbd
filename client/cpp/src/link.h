#pragma once

#include <sys/wait.h>
#include <tfeventd/writer.h>

#include <atomic>
#include <deque>
#include <map>
#include <memory>
#include <thread>

#include "channel.h"
#include "connection.h"
#include "last_words.h"
#include "link_mutex.h"
#include "protocol/requests.h"
#include "queue/ring_writer.h"
#include "spinning.h"
#include "wait_budget.h"

namespace tfeventd::client {

// A ring and a connection to a daemon, shared by a process's writers on one mount. Callers publish
// to the ring under one mutex. A thread of its own, in link_keeper.cc, reads the daemon's replies
// and reconnects, so that a backlog is delivered even if the job makes no further call. For any
// thread; failures throw Error.
class Link {
 public:
  enum class Urgency {
    kEvent,      // Waits or is dropped, as the user chose.
    kEssential,  // Waits.
  };
  enum class Wait { kFlush, kFlushUnlessLagging, kFlushWithinBudget, kSync, kClose };

  // If no daemon answers but `known` says what one had allowed, it starts out disconnected.
  Link(Endpoint endpoint, std::chrono::milliseconds timeout, const protocol::Welcome* known);

  const Endpoint& endpoint() const { return connection_.endpoint(); }
  const protocol::Welcome& welcome() const { return welcome_; }
  uint64_t max_event_bytes() const { return max_event_bytes_; }

  // Gives the channel its handle, and asks the daemon to open the run. Returns the request's
  // number.
  uint64_t open(const std::shared_ptr<Channel>& channel, std::string_view open_message);

  // Throws if the daemon refuses the run soon enough to say so here.
  void await_open(Channel& channel, uint64_t sequence);

  // Builds the frame in the ring. False if it does not fit there in one piece, or as for publish().
  bool publish_in_place(Channel& channel, std::string_view tag, float value, int64_t step,
                        double wall_time, bool may_wait) {
    const HeldIfDying held;
    const CallMark mark = CallMark::locking();
    if (!mutex_.take(may_wait)) return false;
    const os::Lock lock(mutex_, std::adopt_lock);
    if (channel.closed) return false;
    char* out = ring_->prepare(tag.size() + protocol::kScalarFrameOverhead);
    if (out == nullptr) return false;
    ring_->commit(protocol::encode_scalar(out, channel.handle, tag, value, step, wall_time));
    channel.has_events = true;
    if (ring_->take_wake_request()) connection_.send_wake();
    return true;
  }

  // The frame is `head` and then `body`. False if it may not wait, and would have to: for room, or
  // for a thread that holds the mutex for long.
  bool publish(Channel& channel, std::string_view head, std::string_view body, Urgency urgency,
               bool may_wait = true);

  // Sends the flush, sync or close, and waits for it. False only if the kind of wait is optional,
  // and the events are not in the file.
  bool flush(Channel& channel, Wait kind);

  // For one channel or, with null, for all. It does not wait.
  void end(Channel* channel, Writer::Ending ending, std::string_view storable_cause);

  // Whether its run has begun, and has no death yet.
  bool may_yet_fail(const Channel& channel, bool is_lazy);

  void close_without_waiting(Channel& channel);

  // The next two are called with the lock of the process's links.

  // Whether every event is in a file.
  bool delivered();

  // Ends the thread, the connection and the ring. All channels must be closed.
  void stop();

  // Tells the daemon that the process exits. The registry's lock is enough to keep the ring.
  void end_well(int status) TFEVENTD_LOCKING(no_thread_safety_analysis) {
    ring_->tell_fate(W_EXITCODE(status, 0));
    ring_->end_well();
  }

  // Waits for delivered(), and warns if that does not come.
  void finish_at_exit(int status);

  // For fork handlers. In the child the link is dead, and only inherited() and the constants work.
  void before_fork() TFEVENTD_LOCKING(acquire_capability(mutex_));
  void after_fork(bool in_child) TFEVENTD_LOCKING(release_capability(mutex_));
  bool inherited() const { return inherited_.load(std::memory_order_relaxed); }

 private:
  using Clock = std::chrono::steady_clock;

  // link.cc
  bool wait_until(const std::function<void()>& on_wait, std::chrono::milliseconds timeout,
                  std::chrono::milliseconds poll, const std::function<bool()>& done,
                  Clock::duration spin = {}) REQUIRES(mutex_);
  bool has_room(uint64_t bytes, bool control) REQUIRES(mutex_);
  void wait_for_room(Channel& channel, uint64_t bytes, bool control) REQUIRES(mutex_);
  bool worth_waiting(Wait kind) const REQUIRES(mutex_);
  void drop(Channel& channel) REQUIRES(mutex_);
  uint64_t publish_request(std::string_view frame) REQUIRES(mutex_);
  uint64_t events_end() const REQUIRES(mutex_);
  uint32_t take_handle(const Channel& channel) REQUIRES(mutex_);
  void free_handle(Channel& channel) REQUIRES(mutex_);
  uint64_t count_unwritten(uint32_t handle) REQUIRES(mutex_);
  bool others_wait() const REQUIRES(mutex_);
  std::string why_no_progress() const REQUIRES(mutex_);
  Error timeout_error(const Channel& channel, std::string_view what,
                      std::chrono::milliseconds timeout) REQUIRES(mutex_);

  // link_keeper.cc
  void connect_first(std::chrono::milliseconds timeout, const protocol::Welcome* known)
      REQUIRES(mutex_);
  void make_ring() REQUIRES(mutex_);
  // The keeper ends before the ring does, and asks `ring` only what needs no lock.
  void keep_connected(const queue::RingWriter& ring, bool connected);
  void read_replies(const queue::RingWriter& ring);
  bool reconnect(const queue::RingWriter& ring);
  void take_reply(const protocol::Reply& reply);
  void take_notice(uint32_t handle, const protocol::Notice& notice) REQUIRES(mutex_);
  void take_refusal(const protocol::Reply& reply, const protocol::Refusal& refusal)
      REQUIRES(mutex_);

  Connection connection_;
  protocol::Welcome welcome_;
  uint64_t max_event_bytes_ = 0;
  std::atomic<bool> inherited_{false};  // Set only while the process has one thread.

  LinkMutex mutex_;  // Never held while waiting, but for a fork, or in the user's functions.
  std::optional<LinkMutex::LongHold> forking_ GUARDED_BY(mutex_);
  std::optional<queue::RingWriter> ring_ GUARDED_BY(mutex_);
  std::optional<Awaited> awaited_ GUARDED_BY(mutex_);  // Ends before the ring.
  std::map<uint32_t, std::shared_ptr<Channel>> channels_ GUARDED_BY(mutex_);
  std::set<uint64_t> unanswered_ GUARDED_BY(mutex_);
  uint32_t handles_made_ GUARDED_BY(mutex_) = 0;
  // Each with the position that the daemon must release before the handle is used again.
  std::deque<std::pair<uint64_t, uint32_t>> freed_handles_ GUARDED_BY(mutex_);
  // Between these two positions the ring holds only requests, and no events.
  uint64_t requests_begin_ GUARDED_BY(mutex_) = 0;
  uint64_t requests_end_ GUARDED_BY(mutex_) = 0;
  // The ring's progress mark when a wait last threw, and when the daemon last seemed frozen.
  std::optional<uint64_t> gave_up_at_ GUARDED_BY(mutex_);
  std::optional<uint64_t> silent_at_ GUARDED_BY(mutex_);
  Clock::time_point gave_up_when_ GUARDED_BY(mutex_);
  std::chrono::milliseconds gave_up_after_ GUARDED_BY(mutex_){};
  std::chrono::milliseconds exit_timeout_ GUARDED_BY(mutex_);
  WaitBudget flush_budget_ GUARDED_BY(mutex_){Clock::now()};
  Spinning spinning_ GUARDED_BY(mutex_);
  bool connected_ GUARDED_BY(mutex_) = false;
  // Also while the ring is being handed over: the daemon may refuse and release a frame by then.
  bool replies_may_come_ GUARDED_BY(mutex_) = false;
  bool stopping_ GUARDED_BY(mutex_) = false;
  std::string connection_problem_ GUARDED_BY(mutex_);
  std::string held_up_ GUARDED_BY(mutex_);

  std::thread keeper_;  // Not a jthread: a forked child must never join it.
};

}  // namespace tfeventd::client
