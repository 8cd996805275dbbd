// The half of Link that keeps it connected: its start, its thread and its end.

#include <pthread.h>

#include <algorithm>
#include <system_error>
#include <vector>

#include "link.h"
#include "protocol/frame.h"
#include "thread_without_signals.h"

namespace tfeventd::client {
namespace {

using namespace std::chrono_literals;
using std::chrono::milliseconds;

// A daemon answers a hello even while its disk hangs, so there is no point in waiting long.
constexpr milliseconds kHandshakeTimeout = 10s;

// A restart that is quicker than this is not worth a warning.
constexpr milliseconds kQuietOutage = 3s;

constexpr uint64_t kWarnedRefusals = 20;

}  // namespace

Link::Link(Endpoint endpoint, milliseconds timeout, const protocol::Welcome* known)
    : connection_(std::move(endpoint)), exit_timeout_(timeout) {
  const os::Lock lock(mutex_);
  try {
    connect_first(std::clamp(timeout, milliseconds(2s), kHandshakeTimeout), known);
    awaited_.emplace(*ring_, connection_);
    keeper_ = thread_without_signals(
        [this, &ring = *ring_, connected = connected_] { keep_connected(ring, connected); });
  } catch (const std::system_error& error) {
    throw Error(Error::Code::kSystem, std::string("cannot set up logging: ") + error.what());
  }
}

void Link::connect_first(milliseconds timeout, const protocol::Welcome* known) {
  // A daemon may be ending, for idleness or a restart, just as we arrive.
  for (int attempts = 3; !connected_; --attempts) {
    try {
      welcome_ = connection_.greet(timeout);
      make_ring();
      connection_.attach(ring_->descriptor());
      connected_ = replies_may_come_ = true;
    } catch (const Error& error) {
      const bool absent = error.code() == Error::Code::kNoDaemon;
      if (attempts > 1 && dynamic_cast<const HungUp*>(&error) != nullptr) continue;
      if (!absent || known == nullptr) throw;
      connection_.close();
      connection_problem_ = error.what();
      welcome_ = *known;
      return make_ring();
    }
  }
}

void Link::make_ring() {
  // Spare handles, since a closed run's is not free at once, and the daemon counts them anyway.
  constexpr uint64_t kSpareHandles = 1024;
  constexpr uint64_t kRequestBytes = 8 << 10;
  const uint64_t event_bytes = std::min<uint64_t>(welcome_.max_event_bytes, 1 << 30);
  ring_.emplace(
      queue::RingLimits{std::min(welcome_.max_backlog_bytes, uint64_t{4} << 30),
                        event_bytes + kRequestBytes,
                        static_cast<uint32_t>(std::min<uint64_t>(welcome_.max_open_runs, 1 << 20) +
                                              kSpareHandles)},
      welcome_.ring_folder);
  max_event_bytes_ = std::min(event_bytes, ring_->limits().frame_bytes - protocol::kEnvelopeBytes);
}

void Link::keep_connected(const queue::RingWriter& ring, bool connected) {
  ::pthread_setname_np(::pthread_self(), "tfeventd-link");
  if (connected) read_replies(ring);
  while (reconnect(ring)) read_replies(ring);
}

void Link::read_replies(const queue::RingWriter& ring) {
  // A segment at a time, with pauses in which the job's calls get the mutex.
  milliseconds trim_pause = 1s;
  for (auto next_trim = Clock::now() + trim_pause;;) {
    if (connection_.wait(trim_pause)) {
      const auto reply = connection_.receive();
      if (!reply) break;
      take_reply(*reply);
    }
    if (Clock::now() < next_trim) continue;
    trim_pause = 1s;
    if (ring.may_trim()) {
      const CallLock lock(mutex_);
      if (ring_->trim()) trim_pause = 1ms;
    }
    next_trim = Clock::now() + trim_pause;
  }
  connection_.close();
  const CallLock lock(mutex_);
  connected_ = replies_may_come_ = false;
  held_up_.clear();
  connection_problem_ = "it hung up";
  mutex_.announce_change();
}

bool Link::reconnect(const queue::RingWriter& ring) {
  const auto lost_at = Clock::now();
  bool warned = false;
  const CallLock lock(mutex_);
  for (milliseconds pause = 2ms;; pause = std::min(2 * pause, warned ? 500ms : 50ms)) {
    if (!stopping_) mutex_.wait_for_change(pause);
    if (stopping_) return false;
    try {
      uint64_t handled = 0;
      // The backlog moves to a new file, once no daemon reads the old any more: if the job has
      // closed its descriptor, if its folder is full, or if this daemon takes no named ring.
      const bool moves = !ring.descriptor() || ring.must_move();
      const uint64_t old_ring = moves ? ring.identity() : 0;
      std::string folder;
      mutex_.unlocked([&] { folder = connection_.greet(kHandshakeTimeout, old_ring).ring_folder; });
      if (moves || (ring.is_named() && folder.empty())) {
        const LinkMutex::LongHold copying(mutex_);
        ring_->move_to_new_file(folder);
      }
      replies_may_come_ = true;
      mutex_.unlocked([&] { handled = connection_.attach(ring.descriptor()); });
      unanswered_.erase(unanswered_.begin(), unanswered_.upper_bound(handled));
      connected_ = true;
      silent_at_.reset();
      mutex_.announce_change();
      connection_.send_wake();  // One may have been left out during the handshake.
      if (ring.must_move()) connection_.hang_up();
      return true;
    } catch (const std::runtime_error& error) {
      connection_.close();
      replies_may_come_ = false;
      connection_problem_ = error.what();
    }
    if (warned || stopping_ || channels_.empty() || Clock::now() - lost_at < kQuietOutage) continue;
    warned = true;
    const std::string warning = "events are kept in the backlog for now. " + why_no_progress();
    mutex_.unlocked([&, channel = channels_.begin()->second] { channel->warn(warning); });
  }
}

void Link::take_reply(const protocol::Reply& reply) {
  {
    const CallLock lock(mutex_);
    if (const auto* notice = std::get_if<protocol::Notice>(&reply.kind)) {
      return take_notice(reply.run, *notice);
    }
    if (const auto* refusal = std::get_if<protocol::Refusal>(&reply.kind)) {
      take_refusal(reply, *refusal);
    } else if (std::holds_alternative<protocol::Done>(reply.kind)) {
      unanswered_.erase(reply.sequence);
    }
  }
  mutex_.announce_change();
}

void Link::take_notice(uint32_t handle, const protocol::Notice& notice) {
  using Kind = protocol::Notice::Kind;
  if (notice.kind == Kind::kResumed) return held_up_.clear();
  if (notice.kind == Kind::kHeld) held_up_ = notice.message;
  const auto found = channels_.find(handle);
  const std::shared_ptr<Channel> channel = found == channels_.end() ? nullptr : found->second;
  mutex_.unlocked([&] {
    if (!channel) return print_warning(notice.message);
    if (notice.kind == Kind::kHeld) return channel->warn_once(notice.message, notice.message);
    channel->warn(notice.message);
  });
}

void Link::take_refusal(const protocol::Reply& reply, const protocol::Refusal& refusal) {
  const bool awaited = !refusal.fatal && unanswered_.erase(reply.sequence) > 0;
  const bool own_fault = awaited && refusal.code == protocol::Refusal::Code::kInvalid;
  const Error::Code code = own_fault ? Error::Code::kInvalid : Error::Code::kRefused;

  // One that names no run, such as of a frame that was too long to look at, may concern any.
  std::shared_ptr<Channel> to_warn;
  const auto first = reply.run == 0 ? channels_.begin() : channels_.lower_bound(reply.run);
  const auto last = reply.run == 0 ? channels_.end() : channels_.upper_bound(reply.run);
  bool orphaned = true;
  for (auto entry = first; entry != last; ++entry) {
    Channel& channel = *entry->second;
    if (reply.run != 0 && reply.sequence < channel.opened_at) continue;
    orphaned = false;
    if (!channel.first_refusal) channel.first_refusal = Error(code, refusal.message);
    if (++channel.refusals <= kWarnedRefusals) to_warn = entry->second;
  }
  mutex_.unlocked([&] {
    if (orphaned) print_warning(refusal.message);
    if (to_warn && !awaited) to_warn->warn(refusal.message);
  });
}

void Link::stop() {
  {
    const os::Lock lock(mutex_);
    stopping_ = true;
    ring_->end_well();  // A full ring may have had no room for a Close.
  }
  mutex_.announce_change();
  connection_.interrupt();
  keeper_.join();
  connection_.close();
  const os::Lock lock(mutex_);
  const LinkMutex::LongHold unmapping(mutex_);
  ring_->remove_name();
  awaited_.reset();
  ring_.reset();
}

void Link::before_fork() {
  mutex_.lock();
  forking_.emplace(mutex_);
  // The child has a ring of its own, whose events must not overtake those logged before the fork.
  const auto unwritten = [this]() REQUIRES(mutex_) {
    return connected_ && !ring_->lagging() && ring_->released() < events_end();
  };
  if (unwritten()) connection_.send_wake();
  for (const auto limit = Clock::now() + 100ms; unwritten() && Clock::now() < limit;) {
    std::this_thread::sleep_for(100us);
  }
  connection_.before_fork();
}

void Link::after_fork(bool in_child) {
  connection_.after_fork(in_child);
  if (in_child) {
    ring_.reset();
    inherited_.store(true, std::memory_order_relaxed);
  }
  forking_.reset();
  mutex_.unlock();
}

}  // namespace tfeventd::client
