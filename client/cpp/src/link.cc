#include "link.h"

#include <algorithm>
#include <array>
#include <cstdio>
#include <vector>

#include "text/quote.h"

namespace tfeventd::client {
namespace {

using namespace std::chrono_literals;
using std::chrono::milliseconds;

// The daemon does not say when it releases space or starts to lag, so waits for those look again.
constexpr milliseconds kRoomPoll = 1ms;
constexpr milliseconds kReplyPoll = 10ms;

// After this long without progress a daemon counts as stuck, where waiting on is optional.
constexpr milliseconds kStuckAfter = 2s;

// A copy of more than this makes a long hold of the mutex.
constexpr uint64_t kShortCopyBytes = 64 << 10;

void check_open(const Channel& channel) {
  if (channel.closed) throw closed_error(channel.label);
}

void throw_refusals(Channel& channel) {
  if (!channel.first_refusal) return;
  const Error first = *std::exchange(channel.first_refusal, std::nullopt);
  const uint64_t others = std::exchange(channel.refusals, 0) - 1;
  const std::string rest = others == 0 ? "" : " (and " + std::to_string(others) + " more refusals)";
  throw Error(first.code(), first.what() + rest);
}

std::optional<std::string> take_drop_report(Channel& channel) {
  const uint64_t dropped = channel.dropped;
  if (std::exchange(channel.dropped_and_reported, dropped) == dropped) return {};
  return channel.label + ": " + std::to_string(dropped) +
         " events were dropped because the backlog was full";
}

std::string in_seconds(milliseconds time) {
  std::array<char, 32> text{};
  std::snprintf(text.data(), text.size(), "%g s", std::chrono::duration<double>(time).count());
  return text.data();
}

}  // namespace

bool Link::wait_until(const std::function<void()>& on_wait, milliseconds timeout, milliseconds poll,
                      const std::function<bool()>& done, Clock::duration spin) {
  uint64_t mark = ring_->progress_mark();
  auto last_progress = Clock::now();
  auto last_call = last_progress;
  const auto spin_until = last_progress + spin;
  while (!done()) {
    const auto now = Clock::now();
    if (const uint64_t latest = ring_->progress_mark(); latest != mark) {
      mark = latest;
      last_progress = now;
    }
    if (now - last_progress >= timeout) return false;
    if (on_wait && now - last_call >= 25ms) {
      last_call = now;
      mutex_.unlocked(on_wait);
    } else if (now < spin_until) {
      mutex_.unlocked([&] {
        while (Clock::now() < now + 3us) {
        }
      });
    } else {
      mutex_.wait_for_change(poll);
    }
    // Another thread closed the last writer, which it does only once all is delivered.
    if (!ring_) throw Error(Error::Code::kClosed, "the writer was closed during the call");
  }
  return true;
}

bool Link::has_room(uint64_t bytes, bool control) {
  if (ring_->has_room(bytes, control)) return true;
  if (ring_->must_move()) connection_.hang_up();
  return false;
}

void Link::wait_for_room(Channel& channel, uint64_t bytes, bool control) {
  const auto ready = [&]() REQUIRES(mutex_) {
    return (!control && channel.closed) || has_room(bytes, control);
  };
  if (ready()) return;
  const Behaviour& behaviour = channel.behaviour;
  const milliseconds timeout = control ? behaviour.timeout : behaviour.block_timeout;
  const milliseconds quietly = std::min(timeout, kStuckAfter);
  if (wait_until(behaviour.on_wait, quietly, kRoomPoll, ready)) return;

  const std::string warning =
      channel.label + ": the backlog is full, so logging waits. " + why_no_progress();
  mutex_.unlocked([&] { channel.warn_once("\nfull", warning); });
  if (!ring_) check_open(channel);
  if (wait_until(behaviour.on_wait, timeout - quietly, kRoomPoll, ready)) return;
  throw timeout_error(channel, "the backlog is full, and this call was not carried out", timeout);
}

bool Link::publish(Channel& channel, std::string_view head, std::string_view body, Urgency urgency,
                   bool may_wait) {
  const HeldIfDying held;
  const CallMark mark = CallMark::locking();
  if (!mutex_.take(may_wait)) return false;
  const os::Lock lock(mutex_, std::adopt_lock);
  check_open(channel);
  const uint64_t bytes = head.size() + body.size();
  if (!has_room(bytes, false)) {
    const WhenFull usual = welcome_.drop_when_full ? WhenFull::kDrop : WhenFull::kBlock;
    if (urgency == Urgency::kEvent &&
        channel.behaviour.when_full.value_or(usual) == WhenFull::kDrop) {
      drop(channel);
      return true;
    }
    if (!may_wait) return false;
    wait_for_room(channel, bytes, false);
    check_open(channel);
  }
  std::optional<LinkMutex::LongHold> copying;
  if (bytes > kShortCopyBytes) copying.emplace(mutex_);
  ring_->publish({head, body});
  channel.has_events = true;
  if (ring_->take_wake_request()) connection_.send_wake();
  return true;
}

void Link::drop(Channel& channel) {
  ring_->count_dropped();
  if (channel.dropped++ > 0) return;
  const std::string warning = channel.label +
                              ": the backlog is full, so events are being dropped (when_full = "
                              "drop). " +
                              why_no_progress();
  mutex_.unlocked([&] { channel.warn(warning); });
}

uint64_t Link::events_end() const {
  return ring_->position() == requests_end_ ? requests_begin_ : ring_->position();
}

uint64_t Link::publish_request(std::string_view frame) {
  requests_begin_ = events_end();
  ring_->publish({frame});
  requests_end_ = ring_->position();
  unanswered_.insert(ring_->sequence());
  connection_.send_wake();
  return ring_->sequence();
}

uint32_t Link::take_handle(const Channel& channel) {
  // A channel that still waits in close() needs its handle, to get its refusals.
  if (!freed_handles_.empty() && freed_handles_.front().first <= ring_->released() &&
      !channels_.contains(freed_handles_.front().second)) {
    const uint32_t handle = freed_handles_.front().second;
    freed_handles_.pop_front();
    return handle;
  }
  if (handles_made_ < ring_->limits().runs) return ++handles_made_;
  throw Error(Error::Code::kRefused, channel.label + " is one open run too many; the limit is " +
                                         std::to_string(welcome_.max_open_runs) +
                                         " (max_open_runs_per_user in the daemon's config)");
}

uint64_t Link::open(const std::shared_ptr<Channel>& channel, std::string_view open_message) {
  const CallLock lock(mutex_);
  wait_for_room(*channel, open_message.size() + 32, true);
  const uint32_t handle = take_handle(*channel);
  try {
    ring_->describe_run(handle, open_message);
  } catch (const std::system_error& error) {
    throw Error(Error::Code::kSystem, error.what());
  }
  channel->handle = handle;
  channels_[handle] = channel;
  exit_timeout_ = channel->behaviour.timeout;
  channel->opened_at = publish_request(protocol::open_frame(handle, open_message));
  if (ring_->must_move()) connection_.hang_up();
  return channel->opened_at;
}

void Link::await_open(Channel& channel, uint64_t sequence) {
  const CallLock lock(mutex_);
  const auto over = [&]() REQUIRES(mutex_) {
    return !unanswered_.contains(sequence) || !connected_ ||
           (ring_->lagging() && ring_->released() < events_end()) ||
           silent_at_ == ring_->progress_mark();
  };
  if (!wait_until(channel.behaviour.on_wait, kStuckAfter, kReplyPoll, over)) {
    silent_at_ = ring_->progress_mark();
  }
  // From here on a refusal is a warning, and the next flush throws it.
  unanswered_.erase(sequence);
  throw_refusals(channel);
}

bool Link::worth_waiting(Wait kind) const {
  const bool answering = connected_ && silent_at_ != ring_->progress_mark();
  if (kind == Wait::kFlushUnlessLagging) return answering && !ring_->lagging();
  if (kind == Wait::kFlushWithinBudget) return answering && held_up_.empty();
  return true;
}

bool Link::flush(Channel& channel, Wait kind) {
  const CallLock lock(mutex_);
  check_open(channel);
  const uint64_t end = events_end();
  const auto written = [&]() REQUIRES(mutex_) { return ring_->released() >= end; };
  const bool optional = kind == Wait::kFlushUnlessLagging || kind == Wait::kFlushWithinBudget;
  const auto on_budget = [&]() REQUIRES(mutex_) {
    return kind == Wait::kFlushWithinBudget && (ring_->lagging() || ring_->slow_disk());
  };
  const auto began = Clock::now();
  if (!worth_waiting(kind) || (on_budget() && !flush_budget_.allows(began))) {
    const bool in_file = written();
    throw_refusals(channel);
    return in_file;
  }

  const std::string frame =
      kind == Wait::kClose ? protocol::close_frame(channel.handle)
                           : protocol::flush_frame(channel.handle, kind == Wait::kSync, !optional);
  wait_for_room(channel, frame.size(), true);
  check_open(channel);
  const uint64_t sequence = publish_request(frame);
  if (kind == Wait::kClose) free_handle(channel);

  // The reply comes after any refusals. Without a daemon there is none to wait for.
  const auto over = [&]() REQUIRES(mutex_) {
    return !unanswered_.contains(sequence) || !worth_waiting(kind) ||
           (kind != Wait::kSync && !replies_may_come_ && written());
  };
  const milliseconds timeout =
      optional ? std::min(kStuckAfter, channel.behaviour.timeout) : channel.behaviour.timeout;
  // A writer's sub-runs are closed one after the other, and one wait serves them all.
  const bool has_just_waited = kind == Wait::kClose && gave_up_at_ == ring_->progress_mark() &&
                               began - gave_up_when_ < 100ms && timeout <= gave_up_after_;
  const bool spins = kind != Wait::kSync && !ring_->slow_disk() && spinning_.is_worth_a_try();
  const auto asked = Clock::now();
  const bool in_time = wait_until(channel.behaviour.on_wait, has_just_waited ? 0ms : timeout,
                                  kReplyPoll, over, spins ? Spinning::kTime : 0us);
  if (spins) spinning_.took(Clock::now() - asked);
  const bool answered = unanswered_.erase(sequence) == 0;
  const bool done = answered || (kind != Wait::kSync && written() && (optional || !others_wait()));
  if (!in_time) silent_at_ = ring_->progress_mark();
  if (on_budget()) flush_budget_.spend(began, Clock::now());
  if (!done && !optional) {
    gave_up_at_ = silent_at_;
    const std::string call = kind == Wait::kSync    ? "sync"
                             : kind == Wait::kClose ? "close"
                                                    : "flush";
    const Error error = timeout_error(channel, call + "() gave up", timeout);
    gave_up_when_ = Clock::now();
    gave_up_after_ = timeout;
    throw Error(error);
  }
  if (!in_time && kind == Wait::kClose) {
    const std::string warning = channel.label + ": its events are written, but after " +
                                in_seconds(timeout) + " its file is not yet closed. " +
                                why_no_progress();
    mutex_.unlocked([&] { channel.warn(warning); });
  }
  throw_refusals(channel);
  return done;
}

// Its handle is free once the daemon has released the Close, which must be the latest frame.
void Link::free_handle(Channel& channel) {
  channel.closed = true;
  freed_handles_.emplace_back(ring_->position(), channel.handle);
}

void Link::end(Channel* channel, Writer::Ending ending, std::string_view storable_cause) {
  const CallLock lock(mutex_);
  const auto tell = [&](Channel& to) REQUIRES(mutex_) {
    if (to.closed || to.has_died) return;
    const std::string frame =
        protocol::ending_frame(to.handle, static_cast<uint32_t>(ending), storable_cause);
    if (!has_room(frame.size(), true)) return;
    unanswered_.erase(publish_request(frame));
    to.has_died = ending != Writer::Ending::kFinished;
  };
  if (channel != nullptr) return tell(*channel);
  for (const auto& [handle, each] : channels_) tell(*each);
}

bool Link::may_yet_fail(const Channel& channel, bool is_lazy) {
  const CallLock lock(mutex_);
  return !channel.has_died && (channel.has_events || !is_lazy);
}

void Link::close_without_waiting(Channel& channel) {
  const CallLock lock(mutex_);
  const std::string frame = protocol::close_frame(channel.handle);
  if (!channel.closed && channel.handle != 0 && has_room(frame.size(), true)) {
    unanswered_.erase(publish_request(frame));
    free_handle(channel);
  }
  channel.closed = true;
  const auto found = channels_.find(channel.handle);
  if (found != channels_.end() && found->second.get() == &channel) channels_.erase(found);
  if (const auto drops = take_drop_report(channel)) mutex_.unlocked([&] { channel.warn(*drops); });
}

// It walks the whole backlog.
uint64_t Link::count_unwritten(uint32_t handle) {
  const LinkMutex::LongHold walking(mutex_);
  return ring_->unwritten(handle);
}

bool Link::others_wait() const {
  return connected_ && ring_->awaits_ended();
}

std::string Link::why_no_progress() const {
  if (ring_->must_move()) return "The shared memory is full, and the backlog moves elsewhere";
  if (!connected_) return "The daemon is gone: " + connection_problem_;
  if (!held_up_.empty()) return "The daemon says: " + held_up_;
  if (ring_->is_short_of_memory()) return "The system has no memory for a larger backlog";
  if (ring_->lagging()) return "The daemon is waiting for a slow file system";
  return "The daemon at " + text::quote(endpoint().socket) +
         " is stopped, overloaded or waiting for its file system: see `tfeventctl status "
         "--socket " +
         text::printable(endpoint().socket) + "`";
}

Error Link::timeout_error(const Channel& channel, std::string_view what, milliseconds timeout) {
  const uint64_t unwritten = channel.handle == 0 ? 0 : count_unwritten(channel.handle);
  return {Error::Code::kTimeout,
          channel.label + ": " + std::string(what) + " after " + in_seconds(timeout) +
              " without progress; " +
              (others_wait() ? std::string("events of the run's ended processes")
                             : std::to_string(unwritten) + " events") +
              " are unwritten, and stay in the backlog. " + why_no_progress(),
          unwritten};
}

bool Link::delivered() {
  const os::Lock lock(mutex_);
  return ring_->released() >= events_end();
}

void Link::finish_at_exit(int status) {
  const CallLock lock(mutex_);
  std::vector<std::string> warnings;
  for (const auto& [handle, channel] : channels_) {
    if (const auto drops = take_drop_report(*channel)) warnings.push_back(*drops);
  }
  const uint64_t end = events_end();
  // The job has waited once already if a flush or close gave up and nothing has moved since.
  const milliseconds timeout = gave_up_at_ == ring_->progress_mark() ? 0ms : exit_timeout_;
  uint64_t last_flush = 0;
  for (const auto& [handle, channel] : channels_) {
    const std::string frame = protocol::flush_frame(handle, false, true);
    if (!channel->closed && has_room(frame.size(), true)) last_flush = publish_request(frame);
  }
  end_well(status);
  connection_.send_wake();

  const auto written = [&]() REQUIRES(mutex_) { return ring_->released() >= end; };
  const auto over = [&]() REQUIRES(mutex_) {
    return written() &&
           !(connected_ && (unanswered_.contains(last_flush) || ring_->is_fate_unlogged()));
  };
  // A daemon that is silent is not waited for if all that is known to be due is written.
  const auto nothing_is_due = [&]() REQUIRES(mutex_) { return written() && !others_wait(); };
  const milliseconds first = std::min(timeout, kStuckAfter);
  if (!wait_until({}, first, kRoomPoll, over) && !nothing_is_due()) {
    wait_until({}, timeout - first, kRoomPoll, over);
  }
  if (written()) ring_->remove_name();
  if (!nothing_is_due()) {
    const char* const fate = connected_          ? "; the daemon keeps them and goes on trying. "
                             : ring_->is_named() ? "; they wait in shared memory for a daemon. "
                                                 : ". ";
    const std::string what =
        written() ? "events of ended processes" : std::to_string(count_unwritten(0)) + " events";
    warnings.push_back(what + " are unwritten at exit" + fate + why_no_progress());
  }
  mutex_.unlocked([&] { std::ranges::for_each(warnings, print_warning); });
}

}  // namespace tfeventd::client
