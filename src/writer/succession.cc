#include "writer/succession.h"

#include <sys/epoll.h>

#include <array>

namespace tfeventd::writer {
namespace {

using namespace std::chrono_literals;

// For how long without progress on another run a gone client is waited for: if its backlog is known
// to hold this run's events, and if it only may.
constexpr auto kPatience = 10s;
constexpr auto kPatienceInDoubt = 500ms;

}  // namespace

Succession::Succession() : hang_ups_(::epoll_create1(EPOLL_CLOEXEC)) {
  if (!hang_ups_) os::fail("epoll_create1");
}

Succession::Turn::Turn(Succession& succession, int socket, Activity& activity)
    : succession_(succession), activity_(activity) {
  const os::Lock lock(succession.mutex_);
  id_ = ++succession.last_id_;
  succession.connected_[id_] = this;
  if (socket < 0) {
    succession.mark_gone(id_);
    *ended_at_ = Clock::time_point::min();
  }
  // If this fails, the socket thread still sees the end a moment later.
  epoll_event watch{.events = EPOLLRDHUP | EPOLLONESHOT, .data = {.u64 = id_}};
  ::epoll_ctl(succession.hang_ups_.get(), EPOLL_CTL_ADD, socket, &watch);
}

void Succession::mark_gone(uint64_t id) {
  const auto found = connected_.find(id);
  if (found == connected_.end()) return;
  *found->second->ended_at_ = found->second->gone_at_ = Clock::now();
  gone_.insert(connected_.extract(found));
}

void Succession::notice_hang_ups() {
  std::array<epoll_event, 64> events;
  for (int count = 0;
       (count = ::epoll_wait(hang_ups_.get(), events.data(), events.size(), 0)) > 0;) {
    for (const epoll_event& event : std::span(events).first(count)) mark_gone(event.data.u64);
  }
}

void Succession::Turn::mark_gone() {
  const os::Lock lock(succession_.mutex_);
  succession_.mark_gone(id_);
}

void Succession::Turn::claim(std::set<std::string> folders) {
  const os::Lock lock(succession_.mutex_);
  claims_ = std::move(folders);
}

void Succession::Turn::finish() {
  const os::Lock lock(succession_.mutex_);
  succession_.connected_.erase(id_);
  succession_.gone_.erase(id_);
}

// A worker may have gone before its `open` is read, and still belongs to the parent that came
// before it. What an earlier daemon's client has left behind belongs to no one who is here now.
std::function<bool(uint64_t)> Succession::Turn::runs_beside(bool is_inherited) {
  const os::Lock lock(succession_.mutex_);
  succession_.notice_hang_ups();
  std::set<uint64_t> gone;
  for (const auto& [id, other] : succession_.gone_) gone.insert(id);
  return [own = id_, is_inherited, gone = std::move(gone)](uint64_t other) {
    if (other == own) return true;
    return !gone.contains(other) && (!gone.contains(own) || (other < own && !is_inherited));
  };
}

std::optional<Succession::Predecessor> Succession::Turn::predecessor(
    const store::Store::Lease& lease) {
  const os::Lock lock(succession_.mutex_);
  succession_.notice_hang_ups();
  const bool is_gone = succession_.gone_.contains(id_);
  std::optional<Predecessor> found;
  for (const auto& [id, other] : succession_.gone_) {
    if (is_gone && id >= id_) continue;
    const Activity::Report doing = other->activity_.report();
    if (doing.at == &lease.run()) return Predecessor{doing.held_up};
    const auto quiet = Clock::now() - std::max(doing.progressed_at, other->gone_at_);
    const bool has_events_here =
        lease.is_shared_with(id) || (other->claims_ && other->claims_->contains(lease.path()));
    if (has_events_here ? quiet < kPatience : !other->claims_ && quiet < kPatienceInDoubt) {
      found = Predecessor{};
    } else if ((has_events_here || !other->claims_) && !found) {
      found = Predecessor{.overdue = true};
    }
  }
  return found;
}

void Succession::Turn::look_for_hang_ups() {
  const os::Lock lock(succession_.mutex_);
  succession_.notice_hang_ups();
}

bool Succession::Turn::others_have_gone() const {
  const os::Lock lock(succession_.mutex_);
  return !is_gone() && !succession_.gone_.empty();
}

std::optional<Succession::Predecessor> Succession::Turn::ended_writer(
    const store::Store::Lease& lease, const std::string& name) {
  const os::Lock lock(succession_.mutex_);
  if (is_gone()) return std::nullopt;
  const std::string below = lease.path() + '/';
  std::optional<Predecessor> found;
  for (const auto& [id, other] : succession_.gone_) {
    const Activity::Report doing = other->activity_.report();
    bool has_events =
        doing.run == name || doing.run.starts_with(name + '/') || lease.is_shared_with(id);
    if (const auto& claims = other->claims_) {
      const auto next = claims->lower_bound(below);
      has_events |=
          claims->contains(lease.path()) || (next != claims->end() && next->starts_with(below));
    } else {
      has_events |=
          Clock::now() - std::max(doing.progressed_at, other->gone_at_) < kPatienceInDoubt;
    }
    if (!has_events) continue;
    if (!found) found.emplace();
    if (found->held_up.empty()) found->held_up = doing.held_up;
    found->progressed_at = std::max(found->progressed_at, doing.progressed_at);
  }
  return found;
}

}  // namespace tfeventd::writer
