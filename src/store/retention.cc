#include "store/retention.h"

namespace tfeventd::store {
namespace {

// The last slice of a buffer also pays for its unused part, since it is the last to go.
uint64_t cost(const Slice& slice) {
  constexpr uint64_t kBookkeepingBytes = 256;
  const std::string_view whole = slice.owner->bytes();
  const bool last = slice.bytes.end() == whole.end();
  return kBookkeepingBytes + slice.bytes.size() +
         (last ? slice.owner->memory_bytes() - whole.size() : 0);
}

}  // namespace

Retention::Key Retention::keep(Slice records) {
  std::map<Key, Slice> pushed_out;  // Freed after the lock.
  const std::lock_guard lock(mutex_);
  if (records.owner->borrowed() != nullptr || cost(records) > capacity_) return ++last_key_;
  used_ += cost(records);
  kept_.emplace_hint(kept_.end(), ++last_key_, std::move(records));
  while (used_ > capacity_ && !kept_.empty()) {
    used_ -= cost(kept_.begin()->second);
    pushed_out.insert(kept_.extract(kept_.begin()));
  }
  return last_key_;
}

bool Retention::holds(Key key) {
  const std::lock_guard lock(mutex_);
  return kept_.contains(key);
}

void Retention::forget(Key key) {
  if (const auto records = pin(key)) unpin(*records);
}

std::optional<Slice> Retention::pin(Key key) {
  const std::lock_guard lock(mutex_);
  auto node = kept_.extract(key);
  if (node.empty()) return std::nullopt;
  return std::move(node.mapped());
}

void Retention::unpin(const Slice& records) {
  const std::lock_guard lock(mutex_);
  used_ -= cost(records);
}

uint64_t Retention::used() {
  const std::lock_guard lock(mutex_);
  return used_;
}

}  // namespace tfeventd::store
