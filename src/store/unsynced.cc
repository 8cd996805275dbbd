#include "store/unsynced.h"

#include <algorithm>

namespace tfeventd::store {

void Unsynced::add_file(const std::string& name, const std::shared_ptr<File>& descriptor,
                        bool is_new) {
  const std::lock_guard lock(mutex_);
  ++version_;
  if (is_new) folder_version_ = version_;
  if (files_.empty() || files_.back().file.name != name) files_.push_back({{name}});
  files_.back().file.descriptor = descriptor;
  files_.back().version = version_;
}

void Unsynced::add_records(Slice records) {
  const std::lock_guard lock(mutex_);
  events_ += records.count;
  records_.push_back({retention_.keep(std::move(records)), events_});
  while (!records_.empty() && !retention_.holds(records_.front().key)) records_.pop_front();
}

bool Unsynced::empty() {
  const std::lock_guard lock(mutex_);
  return files_.empty() && events_ == settled_events_;
}

Unsynced::Snapshot Unsynced::snapshot() {
  const std::lock_guard lock(mutex_);
  Snapshot snapshot{.folder = folder_version_ != 0, .version = version_, .events = events_};
  for (const FileEntry& entry : files_) snapshot.files.push_back(entry.file);
  return snapshot;
}

void Unsynced::mark_synced(const Snapshot& snapshot) {
  const std::lock_guard lock(mutex_);
  std::erase_if(files_, [&](const FileEntry& entry) { return entry.version <= snapshot.version; });
  if (folder_version_ <= snapshot.version) folder_version_ = 0;
  settled_events_ = std::max(settled_events_, snapshot.events);
  while (!records_.empty() && records_.front().events_through <= snapshot.events) {
    retention_.forget(records_.front().key);
    records_.pop_front();
  }
}

Unsynced::Loss Unsynced::take_all() {
  const std::lock_guard lock(mutex_);
  Loss loss;
  for (const RecordsEntry& entry : records_) {
    if (auto records = retention_.pin(entry.key)) {
      loss.kept_events += records->count;
      loss.kept.push_back(std::move(*records));
    }
  }
  loss.other_events = events_ - settled_events_ - loss.kept_events;
  settled_events_ = events_;
  records_.clear();
  files_.clear();
  return loss;
}

}  // namespace tfeventd::store
