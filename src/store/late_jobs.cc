// The half of Run that minds a job which is over while its events still come. They must not hide
// those of a later job, nor bring back a run that the user has deleted.

#include <algorithm>

#include "os/error.h"
#include "os/place.h"
#include "store/file_name.h"
#include "store/run.h"

namespace tfeventd::store {

// A job that lives gets its run back.
bool Run::is_deleted(Job& job) {
  if (job.is_deleted || !job.is_late()) return job.is_deleted;
  const JobPlace place = job.place();
  if (!place.file.empty() && context_.disk.status(spec_.folder, place.file)) return false;
  if (os::place_of(spec_.folder.path()).mount_depth < place.mount_depth) os::fail(ENODEV);
  // In a bucket a file exists only once it is uploaded.
  const bool is_in_doubt = spec_.folder.mount == Mount::kFuse && job.file_may_be_unstored;
  job.is_deleted = !place.file.empty() && !is_in_doubt;
  return job.is_deleted;
}

void Run::throw_if_deleted(Job& job) {
  const os::Lock lock(write_mutex_);
  if (is_deleted(job)) throw Deleted();
}

void Run::forget_copies_of_deleted_jobs() {
  for (const Slice& records : to_repeat_) is_deleted(*records.job);
  uint64_t events = 0;
  std::erase_if(to_repeat_, [&](const Slice& records) {
    if (!records.job->is_deleted) return false;
    events += records.count;
    context_.retention.give_back(records);
    return true;
  });
  if (events > 0) health_.warn(std::to_string(events) + " events are dropped: " + Deleted().what());
}

// TensorBoard reads a run's files in the order of their names, and a step 5 that it reads later
// replaces all from the first step 5 on. So a late job goes on right after its own last file.
void Run::make_file() {
  const bool is_late = writing_->is_late();
  const auto now = std::chrono::system_clock::now();
  std::string before = writing_->place().file;
  if (!is_late) {
    before = latest_event_file(context_.disk.list(spec_.folder));
  } else if (before.empty()) {
    before = next_file_name("", writing_->opened_at, host_name(), "");
  }
  file_.emplace(context_.disk, context_.open_files, spec_.folder, [&] {
    return before = is_late ? late_file_name(before, writing_->opened_at, spec_.suffix)
                            : next_file_name(before, now, host_name(), spec_.suffix);
  });
  is_file_late_ = is_late;
}

// Readers put jobs in order by this too.
std::chrono::system_clock::time_point Run::time_of_beginning() const {
  return writing_->is_late() ? writing_->opened_at : std::chrono::system_clock::now();
}

void Run::leave_file_of_others(const Job& job) {
  const os::Lock lock(write_mutex_);
  if (file_ && job.place().file != file_->name()) std::ignore = close_file(true);
}

}  // namespace tfeventd::store
