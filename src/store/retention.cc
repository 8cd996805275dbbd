#include "store/retention.h"

#include <utility>

namespace tfeventd::store {
namespace {

// The last slice of a buffer also pays for its unused part, since it is the last to go.
uint64_t cost(const Slice& slice) {
  constexpr uint64_t kBookkeepingBytes = 256;
  const std::span<char> whole = slice.owner->bytes();
  const bool last = slice.bytes.data() + slice.bytes.size() == whole.data() + whole.size();
  return kBookkeepingBytes + slice.bytes.size() +
         (last ? slice.owner->memory_bytes() - whole.size() : 0);
}

}  // namespace

void Retention::Copies::keep(const Slice& records, uint64_t events_through) {
  if (records.owner->stream() != nullptr || cost(records) > retention_.capacity_) return;
  Freed freed;
  const os::Lock lock(retention_.mutex_);
  retention_.resize(*this, bytes_ + cost(records));
  copies_.push_back({records, events_through});
  retention_.make_room(freed);
}

void Retention::Copies::forget_through(uint64_t events) {
  Freed freed;
  const os::Lock lock(retention_.mutex_);
  while (!copies_.empty() && copies_.front().events_through <= events) {
    retention_.drop_oldest(*this, freed);
  }
}

std::vector<Slice> Retention::Copies::take_all() {
  std::vector<Slice> taken;
  const os::Lock lock(retention_.mutex_);
  for (const Copy& copy : copies_) taken.push_back(copy.records);
  retention_.reserved_ += bytes_;
  retention_.resize(*this, 0);
  copies_.clear();
  return taken;
}

void Retention::resize(Copies& copies, uint64_t bytes) {
  by_size_.erase({copies.bytes_, &copies});
  if (bytes > 0) by_size_.emplace(bytes, &copies);
  kept_ += bytes - std::exchange(copies.bytes_, bytes);
}

void Retention::drop_oldest(Copies& copies, Freed& freed) {
  resize(copies, copies.bytes_ - cost(copies.copies_.front().records));
  freed.splice(freed.end(), copies.copies_, copies.copies_.begin());
}

void Retention::make_room(Freed& freed) {
  while (kept_ + reserved_ > capacity_ && !by_size_.empty()) {
    drop_oldest(*by_size_.rbegin()->second, freed);
  }
}

bool Retention::reserve(uint64_t bytes) {
  Freed freed;
  const os::Lock lock(mutex_);
  if (reserved_ + bytes > capacity_ / 4) return false;
  reserved_ += bytes;
  make_room(freed);
  return true;
}

void Retention::give_back(uint64_t bytes) {
  const os::Lock lock(mutex_);
  reserved_ -= bytes;
}

void Retention::give_back(const Slice& taken) {
  give_back(cost(taken));
}

uint64_t Retention::used() {
  const os::Lock lock(mutex_);
  return kept_ + reserved_;
}

}  // namespace tfeventd::store
