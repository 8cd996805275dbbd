// The half of Run that minds a job which is over while its events still come. They must not hide
// those of a later job, nor bring back a run that the user has deleted.

#include <algorithm>

#include "os/error.h"
#include "os/place.h"
#include "store/file_name.h"
#include "store/run.h"

namespace tfeventd::store {
namespace {

// Of its latest file, or else what a file would be called that it had made on opening the run.
std::string last_name_of(const Job& job) {
  const JobPlace place = job.place();
  if (!place.file.empty()) return place.file;
  return next_file_name(place.witness, job.opened_at, host_name(), "");
}

}  // namespace

// A job that lives gets its run back.
bool Run::is_deleted(Job& job) {
  if (job.is_deleted || !job.is_late()) return job.is_deleted;
  const JobPlace place = job.place();
  const std::string& evidence = place.evidence();
  if (!evidence.empty() && context_.disk.status(spec_.folder, evidence)) return false;
  if (os::place_of(spec_.folder.path()).mount_depth < place.mount_depth) os::fail(ENODEV);
  // In a bucket a file exists only once it is uploaded.
  const bool is_in_doubt = spec_.folder.mount == Mount::kFuse && job.file_may_be_unstored;
  job.is_deleted = !evidence.empty() && !is_in_doubt;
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

bool Run::has_successor(const Job& job) {
  return job.is_late() && latest_event_file(context_.disk.list(folder())) > last_name_of(job);
}

// TensorBoard reads a run's files in the order of their names, and a step 5 that it reads later
// replaces all from the first step 5 on. So a late job goes on right after its own last file. So
// does one that was overtaken while it was held up: its process may live on after a close().
void Run::make_file() {
  const auto now = std::chrono::system_clock::now();
  const std::string latest(latest_event_file(context_.disk.list(spec_.folder)));
  const std::string own = last_name_of(*writing_);
  const bool is_overtaken = latest > own && !neighbours_.is_own_file(latest);
  const bool is_late = writing_->is_late() || (writing_->was_held_up && is_overtaken);
  const auto opened_at = writing_->opened_at;
  std::string before = is_late ? own : latest;
  file_.emplace(context_.disk, context_.open_files, spec_.folder, [&] {
    return before = is_late ? late_file_name(before, opened_at, spec_.suffix)
                            : next_file_name(before, now, host_name(), spec_.suffix);
  });
  is_file_late_ = is_late;
}

// Readers put jobs in order by this too.
std::chrono::system_clock::time_point Run::time_of_beginning() const {
  return is_file_late_ || writing_->is_late() ? writing_->opened_at
                                              : std::chrono::system_clock::now();
}

void Run::leave_file_of_others(const Job& job) {
  const os::Lock lock(write_mutex_);
  if (file_ && job.place().file != file_->name()) std::ignore = close_file(true);
}

}  // namespace tfeventd::store
