#include "store/store.h"

#include <algorithm>
#include <utility>

#include "os/place.h"

namespace tfeventd::store {

std::unique_ptr<Store::Lease> Store::open(RunSpec spec, uint64_t client,
                                          const std::function<bool(uint64_t)>& runs_beside) {
  spec.folder = context_.disk.resolve(spec.folder);
  if (!spec.place.mount_depth)
    spec.place.mount_depth = os::place_of(spec.folder.path()).mount_depth;
  os::Lock lock(mutex_);
  const auto [found, is_new] = runs_.try_emplace(spec.folder.path().native(), context_, spec);
  Entry& entry = found->second;
  if (is_new) entry.key = &found->first;
  const bool shared = !entry.leases.empty();
  auto job = std::make_shared<Job>(spec.continues, spec.is_alive, spec.place, spec.opened_at);
  for (const Lease* holder : entry.leases) {
    if (!spec.continues && runs_beside(holder->client_)) job = holder->job_;
  }
  entry.leases.reserve(entry.leases.size() + 1);  // A lease must not end under the lock.
  auto lease = std::make_unique<Lease>(*this, entry, client, std::move(job), spec.ended_at);
  entry.leases.push_back(lease.get());
  lease->umask_ = spec.folder.umask;
  lease->has_end_to_mark_ = spec.marks_end;
  if (spec.marks_end) lease->job_->marks_end = true;
  entry.run.set_umask(entry.umask = spec.folder.umask | (shared ? entry.umask : 0));
  if (entry.resting) resting_.erase(*std::exchange(entry.resting, std::nullopt));
  lock.unlock();

  if (shared) {
    entry.run.join(spec);
  } else if (!is_new) {
    entry.run.reuse(spec);
  }
  return lease;
}

bool Store::Lease::is_shared_with(uint64_t client) const {
  const os::Lock lock(store_.mutex_);
  return std::ranges::find(entry_.leases, client, &Lease::client_) != entry_.leases.end();
}

bool Store::Lease::has_fellows() const {
  const os::Lock lock(store_.mutex_);
  return std::ranges::any_of(entry_.leases, [this](const Lease* other) {
    return other->client_ != client_ && other->job_ == job_;
  });
}

bool Store::Lease::end() {
  const os::Lock lock(store_.mutex_);
  has_end_to_mark_ = false;
  return std::ranges::none_of(entry_.leases, [this](const Lease* other) {
    return other->job_ == job_ && other->has_end_to_mark_;
  });
}

bool Store::Lease::leave() {
  const os::Lock lock(store_.mutex_);
  if (!std::exchange(has_left_, true)) ++entry_.leaving;
  return entry_.leaving == entry_.leases.size();
}

Store::Lease::~Lease() {
  job_->remove_writer(ended_at_);
  const os::Lock lock(store_.mutex_);
  std::erase(entry_.leases, this);
  if (has_left_) --entry_.leaving;
  store_.schedule_if_needed(entry_);
  store_.rest_if_unused(entry_);
}

void Store::Lease::schedule_sync() const {
  const os::Lock lock(store_.mutex_);
  store_.schedule_if_needed(entry_);
}

void Store::rest_if_unused(Entry& entry) {
  constexpr size_t kMostResting = 1024;
  if (!entry.leases.empty() || entry.awaits_sync) return;
  entry.resting = resting_.insert(resting_.end(), &entry);
  if (resting_.size() > kMostResting) {
    // Its file is closed, or it would await a sync, so this does not touch the disk.
    runs_.erase(runs_.find(*resting_.front()->key));
    resting_.pop_front();
  }
}

// A run in use keeps its file open, unless others need the room. On FUSE it does even then, since a
// close may cost an upload.
bool Store::should_close(Entry& entry) {
  return entry.run.has_open_file() &&
         (entry.leases.empty() || (is_crowded_ && entry.run.folder().mount != Mount::kFuse));
}

void Store::schedule_if_needed(Entry& entry) {
  if (entry.awaits_sync || !(entry.run.needs_sync() || should_close(entry))) return;
  entry.awaits_sync = true;
  ++awaiting_sync_;
  dirty_.push_back(&entry);
}

void Store::start_syncs() {
  const os::Lock lock(mutex_);
  is_crowded_ = context_.open_files.ran_short();
  if (is_crowded_) {
    for (auto& [key, entry] : runs_) {
      if (!entry.resting) schedule_if_needed(entry);
    }
  }
  // A few at once let the file system commit them together. If some are still due from the last
  // round, its threads are at work or add_threads_if_stuck() sees to it.
  constexpr size_t kThreads = 4;
  const size_t threads = due_.empty() ? std::min(dirty_.size(), kThreads) : 0;
  due_.splice(due_.end(), dirty_);
  for (size_t i = 0; i < threads; ++i) threads_.post([this] { sync_due_runs(); });
}

void Store::add_threads_if_stuck() {
  threads_.retry();
  const os::Lock lock(mutex_);
  if (std::exchange(syncs_started_earlier_, syncs_started_) != syncs_started_) return;
  // Doubles the threads, so that a healthy run behind many stuck ones is reached soon.
  const size_t stuck = awaiting_sync_ - dirty_.size() - due_.size();
  const size_t more = std::min({due_.size(), stuck + 1, size_t{64}});
  for (size_t i = 0; i < more && stuck < 1024; ++i) threads_.post([this] { sync_due_runs(); });
}

mode_t Store::umask_of_writers(const Entry& entry) {
  mode_t umask = 0;
  for (const Lease* lease : entry.leases) umask |= lease->umask_;
  return umask;
}

void Store::sync_due_runs() {
  os::Lock lock(mutex_);
  while (!due_.empty()) {
    Entry& entry = *due_.front();
    due_.pop_front();
    ++syncs_started_;
    // Once its writers have left, a growing file may be theirs, on this daemon's successor.
    const bool in_use = !entry.leases.empty();
    // Its first events usually follow soon, and one sync then serves both.
    const bool is_spared = entry.run.is_blank() && !std::exchange(entry.spared_a_round, true);
    if (is_spared || (in_use && !entry.run.is_worth_a_periodic_sync())) {
      dirty_.push_back(&entry);
      continue;
    }
    const bool closes = should_close(entry);
    const mode_t umask = umask_of_writers(entry);
    bool is_synced = false;
    lock.unlock();
    try {
      entry.run.sync();
      is_synced = true;
    } catch (const Held&) {  // NOLINT(bugprone-empty-catch): it still needs a sync, and gets one.
    }
    if (closes) entry.run.rest();
    if (in_use) entry.run.look_for_neighbours();
    lock.lock();
    if (is_synced && in_use) entry.run.set_umask(entry.umask = umask | umask_of_writers(entry));
    if (entry.run.needs_sync() || (entry.leases.empty() && entry.run.has_open_file())) {
      dirty_.push_back(&entry);
    } else {
      entry.awaits_sync = false;
      --awaiting_sync_;
      ++context_.syncs;
      rest_if_unused(entry);
    }
  }
}

size_t Store::unsynced_runs() {
  const os::Lock lock(mutex_);
  return awaiting_sync_;
}

std::vector<RunStatus> Store::status(std::optional<uid_t> owner) {
  const os::Lock lock(mutex_);
  std::vector<RunStatus> all;
  for (auto& [key, entry] : runs_) {
    if (entry.resting || (owner && entry.owner != *owner)) continue;
    all.push_back(entry.run.status());
    all.back().writers = entry.leases.size();
  }
  return all;
}

}  // namespace tfeventd::store
