#include "store/unsynced.h"

#include <algorithm>

namespace tfeventd::store {

void Unsynced::add_file(const std::string& name, const std::shared_ptr<File>& descriptor,
                        bool is_new) {
  const os::Lock lock(mutex_);
  ++version_;
  if (is_new) folder_version_ = version_;
  if (files_.empty() || files_.back().file.name != name) files_.push_back({{name}});
  files_.back().file.descriptor = descriptor;
  files_.back().version = version_;
}

void Unsynced::add_records(const Slice& records) {
  const os::Lock lock(mutex_);
  copies_.keep(records, events_ + records.count);
  events_ += records.count;
}

void Unsynced::add_beginning(const std::shared_ptr<Job>& job) {
  const os::Lock lock(mutex_);
  beginnings_.push_back({job, version_});
}

bool Unsynced::empty() {
  const os::Lock lock(mutex_);
  return files_.empty() && events_ == accounted_events_;
}

Unsynced::Snapshot Unsynced::snapshot() {
  const os::Lock lock(mutex_);
  Snapshot snapshot{.folder = folder_version_ != 0, .version = version_, .events = events_};
  for (const FileEntry& entry : files_) snapshot.files.push_back(entry.file);
  return snapshot;
}

void Unsynced::mark_synced(const Snapshot& snapshot) {
  const os::Lock lock(mutex_);
  const auto is_covered = [&](const auto& entry) { return entry.version <= snapshot.version; };
  std::erase_if(files_, is_covered);
  std::erase_if(beginnings_, is_covered);
  if (folder_version_ <= snapshot.version) folder_version_ = 0;
  accounted_events_ = std::max(accounted_events_, snapshot.events);
  copies_.forget_through(snapshot.events);
}

Unsynced::Loss Unsynced::take_all() {
  const os::Lock lock(mutex_);
  Loss loss{copies_.take_all()};
  loss.other_events = events_ - accounted_events_;
  for (const Slice& records : loss.kept) {
    loss.kept_events += records.events();
    loss.other_events -= records.count;
  }
  accounted_events_ = events_;
  for (const Beginning& beginning : beginnings_) loss.begun.push_back(beginning.job);
  files_.clear();
  beginnings_.clear();
  return loss;
}

}  // namespace tfeventd::store
