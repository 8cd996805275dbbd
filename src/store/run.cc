#include "store/run.h"

#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <utility>

#include "store/file_name.h"
#include "text/quote.h"

namespace tfeventd::store {
namespace {

// TensorBoard's multi-file loader stops following a file whose newest event is a day old.
constexpr std::chrono::hours kLongestQuiet(23);

}  // namespace

Run::Run(RunContext& context, RunSpec spec)
    : context_(context),
      name_(spec.name),
      spec_(std::move(spec)),
      umask_(spec_.folder.umask),
      health_("run " + text::quote(name_)),
      unsynced_(context.retention),
      side_files_(context.disk, context.retention) {}

Folder Run::folder() {
  const os::Lock lock(state_mutex_);
  Folder folder = spec_.folder;
  folder.umask = umask_;
  return folder;
}

void Run::reuse(const RunSpec& spec) {
  const os::Lock lock(write_mutex_);
  if (spec.new_file || spec.suffix != spec_.suffix || spec.parent != spec_.parent ||
      spec.folder.umask != spec_.folder.umask) {
    std::ignore = close_file(true);
  }
  may_not_be_latest_ = true;
  const os::Lock state_lock(state_mutex_);
  spec_ = spec;
}

void Run::join(const RunSpec& spec) {
  const bool sets_suffix = spec.new_file || !spec.suffix.empty();
  if (!sets_suffix) {
    const os::Lock state_lock(state_mutex_);
    if (spec.parent.empty() || spec.parent == spec_.parent) return;
  }
  const os::Lock lock(write_mutex_);
  const std::string suffix = sets_suffix ? spec.suffix : spec_.suffix;
  const std::string parent = spec.parent.empty() ? spec_.parent : spec.parent;
  if (spec.new_file || suffix != spec_.suffix || parent != spec_.parent) {
    std::ignore = close_file(true);
  }
  const os::Lock state_lock(state_mutex_);
  spec_.suffix = suffix;
  spec_.parent = parent;
}

// Runs `work` unless it is too early to try again, and leaves the files in order if it fails.
void Run::attempt(const auto& work) {
  const RunHealth::Attempt under_way(health_);
  made_file_ = false;
  try {
    if (!to_repeat_.empty()) forget_copies_of_deleted_jobs();
    if (!to_repeat_.empty()) write_again();
    work();
    if (file_ && file_->descriptor() && !file_->keep_open()) close_file_or_throw(false);
  } catch (const std::system_error& error) {
    // A file with no event and no torn record is as good as a new one, and spares an empty file.
    std::ignore = close_file(file_ && (file_->has_events() || file_->torn()));
    throw health_.fail(error.code(), made_file_ && !file_);
  } catch (const Stream::Changed&) {
    std::ignore = close_file(file_ && file_->torn());
    throw;
  }
  publish_state();
  health_.succeed();
}

void Run::probe() {
  const os::Lock lock(write_mutex_);
  attempt([this]() REQUIRES(write_mutex_) { try_scratch_file({}); });
}

void Run::start(const std::shared_ptr<Job>& job) {
  const os::Lock lock(write_mutex_);
  attempt([&]() REQUIRES(write_mutex_) {
    turn_to(job);
    // Whether a bucket adds to a stored file shows only at a write.
    if (spec_.folder.mount == Mount::kFuse && file_ && file_->is_stored()) return;
    prepare_file({});
  });
}

void Run::adopt_earlier_files() {
  const os::Lock lock(write_mutex_);
  adopted_files_ = true;
  attempt([this] {
    const std::string host = "." + host_name() + ".";
    for (const std::string& name : context_.disk.list(spec_.folder)) {
      if (!name.starts_with(kEventFilePrefix) || name.find(host) == std::string::npos) continue;
      try {
        if (context_.disk.open(spec_.folder, name, Disk::Mode::kRead)) {
          unsynced_.add_file(name, nullptr, true);
        }
      } catch (const std::system_error& error) {
        if (error.code() != std::errc::permission_denied) throw;  // Else it is someone else's.
      }
    }
  });
}

void Run::append(const std::shared_ptr<Job>& job, Slice& records, const TakeNote& note) {
  const os::Lock lock(write_mutex_);
  attempt([&]() REQUIRES(write_mutex_) {
    turn_to(job);
    while (records.count > 0) append_some(*job, records, note);
  });
}

// A job may open the run ahead of a dead one's backlog. Until it has an event it gives way, and
// then begins again. Once two have events they go on as one, since a run has one active file. But a
// late job keeps to files of its own.
void Run::turn_to(const std::shared_ptr<Job>& job) {
  if (job == writing_) return;
  // What is written again goes into one file, as it was in one before.
  const bool is_late = job->is_late() && (to_repeat_.empty() || job == to_repeat_.front().job);
  const bool is_apart = is_late || (is_file_late_ && to_repeat_.empty());
  if (is_late && file_ && file_->name() != job->place().file) close_file_or_throw(true);
  if (is_file_late_ || !job->has_events) may_not_be_latest_ = !is_late;
  if (job != job_ && !job->has_events) {
    job->forget_beginning();
    job_ = job;
  } else if (job != job_ && (is_apart || !job_ || !job_->has_events)) {
    // Only a file's first record can go back to an earlier job.
    if (job_ && job_->file()) close_file_or_throw(true);
    job_ = job;
  }
  writing_ = job;
}

// In a file that was there before it.
void Run::begin_job() {
  file_->mark_new_job(time_of_beginning(), job_->marks_end);
  note_version_record(false);
}

void Run::note_version_record(bool is_new_file) {
  job_->set_file(file_->name());
  if (!to_repeat_.empty()) return;  // write_again() syncs the file itself.
  unsynced_.add_file(file_->name(), file_->descriptor(), is_new_file);
  if (!file_->continues()) unsynced_.add_beginning(job_);
}

// A file that a bucket has stored and will not add to is simply over: nothing in it is at risk.
bool Run::is_file_over(std::error_code cause) const {
  return spec_.folder.mount == Mount::kFuse && file_ && file_->is_stored() &&
         may_mean_write_once(cause);
}

void Run::append_some(Job& from, Slice& records, const TakeNote& note) {
  try {
    prepare_file(records);
    if (!job_->file()) {
      begin_job();
      prepare_file(records);  // They may no longer fit.
    }
    if (from.may_rejoin && !job_->is_inherited) file_->mark_rejoined();
    from.may_rejoin = false;
    write_some(records, note);
  } catch (const std::system_error& error) {
    if (!is_file_over(error.code())) throw;
    file_.reset();
    const os::Lock lock(state_mutex_);
    spacing_.note_that_files_end();
  }
}

uint64_t Run::room_in_file() const {
  const uint64_t limit = context_.settings->rotate_bytes;
  return limit - std::min(limit, file_->size());
}

void Run::prepare_file(const Slice& next) {
  if (umask_ != spec_.folder.umask) change_umask();
  if (file_ && may_not_be_latest_ &&
      latest_event_file(context_.disk.list(spec_.folder)) != file_->name()) {
    close_file_or_throw(true);
  }
  may_not_be_latest_ = false;
  if (file_) {
    const bool full =
        file_->has_events() && next.count > 0 && next.front(room_in_file(), 1).count == 0;
    if (full || file_->quiet_for() > kLongestQuiet) close_file_or_throw(true);
  }
  if (file_ && !file_->reopen()) leave_disturbed_file();
  if (!file_) {
    if (health_.failing()) try_scratch_file(next);
    make_file();
    made_file_ = true;
    neighbours_.add_own_file(file_->name());
    const os::Lock lock(state_mutex_);
    spacing_.start_file();
  }
  writing_->set_place(file_->name());
  if (file_->size() == 0) {
    file_->start(next_marks());
    note_version_record(true);
  }
}

void Run::change_umask() {
  close_file_or_throw(true);
  const os::Lock lock(state_mutex_);
  spec_.folder.umask = umask_;
}

void Run::leave_disturbed_file() {
  // In place of a file that is gone, readers would take the one before it, which may be another
  // job's. So the next file says what this one said.
  const std::vector<std::string> names = context_.disk.list(spec_.folder);
  const bool is_gone = std::ranges::find(names, file_->name()) == names.end();
  if (is_gone && !latest_event_file(names).empty() && job_->file() == file_->name()) {
    job_->set_file(file_->continues());
  }
  health_.warn("its event file was deleted, renamed or changed, so a new one is made in " +
               text::quote(spec_.folder.path().native()));
  file_.reset();
}

// For the active file, which is still empty.
VersionMarks Run::next_marks() {
  VersionMarks marks{job_->file(), spec_.parent};
  marks.time = time_of_beginning();
  marks.marks_end = job_->marks_end;
  if (marks.continues == "") {
    std::vector<std::string> names = context_.disk.list(spec_.folder);
    std::erase(names, file_->name());
    marks.continues = latest_file_of(host_name(), names);
  }
  return marks;
}

// An event file is never deleted, so while the disk is failing a scratch file takes its calls
// first.
void Run::try_scratch_file(const Slice& next) {
  const std::string name = ".tfeventd-probe." + host_name();
  Disk& disk = context_.disk;
  // A bucket may allow no deleting, and then the scratch file serves only once.
  const auto remove = [&]() REQUIRES(write_mutex_) {
    try {
      disk.remove(spec_.folder, name);
      return true;
    } catch (const std::system_error& error) {
      if (spec_.folder.mount != Mount::kFuse || error.code().value() != EPERM) throw;
      return false;
    }
  };
  if (!remove()) return;
  try {
    const auto scratch = disk.open(spec_.folder, name, Disk::Mode::kCreate);
    scratch->status();
    const std::string version_room =
        version_record({.continues = job_ ? job_->file() : std::nullopt,
                        .parent = spec_.parent,
                        .marks_end = job_ && job_->marks_end});
    const Slice first = next.front(UINT64_MAX, 1);
    scratch->expect(version_room.size() + first.size());
    uint64_t offset = 0;
    scratch->write_all(offset, Bytes(version_room));
    first.for_each_piece([&](std::string_view piece) { scratch->write_all(offset, Bytes(piece)); });
    scratch->sync();
    scratch->check_writes();
  } catch (...) {
    remove();
    throw;
  }
  remove();
}

void Run::write_some(Slice& records, const TakeNote& note) {
  Slice some = records.front(room_in_file());
  if (some.count == 0) some = records.front(UINT64_MAX, 1);

  Slice arrived;
  std::exception_ptr failure;
  const uint64_t offset = file_->size();
  note(file_->name(), offset, some.size(), 0);
  try {
    file_->append(some, arrived);
  } catch (...) {
    failure = std::current_exception();
  }
  note(file_->name(), offset, 0, arrived.count);
  records.drop_front(arrived);
  if (arrived.count > 0) {
    arrived.job = job_;
    job_->has_events = true;
    unsynced_.add_file(file_->name(), file_->descriptor(), false);
    unsynced_.add_records(arrived);
    writing_->has_end = records.is_end_mark;
    if (!records.is_end_mark) {
      for (auto* events : {&events_, &context_.events}) *events += arrived.count;
      for (auto* bytes : {&bytes_, &context_.bytes}) *bytes += arrived.size();
    }
  }
  if (failure) std::rethrow_exception(failure);
}

// Nothing more goes into a file that we `leave`. Returns what the close reported of earlier writes,
// whose events are then in line to be written again.
std::error_code Run::close_file(bool leave) {
  try {
    if (file_) file_->close();
  } catch (const std::system_error& error) {
    if (!leave || !is_file_over(error.code())) {
      lose_unsynced(error.code());
      return error.code();
    }
  }
  if (leave) file_.reset();
  publish_state();
  return {};
}

// Within an attempt, which must not go on ahead of those events.
void Run::close_file_or_throw(bool leave) {
  if (const std::error_code failure = close_file(leave)) throw std::system_error(failure);
}

void Run::lose_unsynced(std::error_code cause) {
  file_.reset();
  must_repeat_ = true;  // First, so that no sync() finds nothing unsynced and nothing to repeat.
  Unsynced::Loss loss = unsynced_.take_all();
  to_repeat_.insert(to_repeat_.end(), loss.kept.begin(), loss.kept.end());
  for (const auto& job : loss.begun) job->forget_beginning();
  for (const Slice& records : to_repeat_) records.job->file_may_be_unstored = true;
  if (writing_) writing_->file_may_be_unstored = true;
  if (loss.kept_events + loss.other_events == 0) return publish_state();
  std::string what = fmt::format(
      "the file system reported a failure late ({}). The last {} events go into a new file again, "
      "and may show twice",
      cause.message(), loss.kept_events);
  if (loss.other_events > 0) {
    what += fmt::format("; {} other events were not kept and may be lost", loss.other_events);
  }
  health_.warn(what, loss.other_events);
  publish_state();  // Last, so that no sync() ends before the loss is counted.
}

// The file is not handed to sync() before it has been synced here, so no one else can take the
// report of a second failure.
void Run::write_again() {
  std::vector<std::shared_ptr<Job>> begun;
  try {
    Slice arrived;
    for (const Slice& records : to_repeat_) {
      turn_to(records.job);
      if (!job_->file()) begun.push_back(job_);
      if (&records == &to_repeat_.front() || !file_) prepare_file(records);
      if (!job_->file()) begin_job();
      file_->append(records, arrived);
      job_->has_events = true;
    }
    try {
      file_->descriptor()->sync();
      // Some report a failure only at close.
      if (spec_.folder.mount != Mount::kLocal) file_->close();
    } catch (const std::system_error&) {
      file_.reset();
      throw;
    }
    context_.disk.sync_folder(spec_.folder);
  } catch (const std::system_error&) {
    if (file_ && file_->size() > 0) file_.reset();
    for (const auto& job : begun) job->forget_beginning();
    throw;
  }
  for (const Slice& records : to_repeat_) context_.retention.give_back(records);
  to_repeat_.clear();
}

void Run::sync() {
  const os::Lock sync_lock(sync_mutex_);
  sync_all();
}

// Elsewhere than on a local disk the sync comes now, since a later one would open the file again.
// The close comes first: after a sync, the events would no longer be kept to write again.
std::error_code Run::finish() {
  const os::Lock sync_lock(sync_mutex_);
  const bool is_local = folder().mount == Mount::kLocal;
  {
    const os::Lock lock(write_mutex_);
    const std::error_code failure = close_file(false);
    if (failure && to_repeat_.empty() && !is_local) return failure;
    if (!to_repeat_.empty())
      attempt([this]() REQUIRES(write_mutex_) { close_file_or_throw(false); });
  }
  if (!is_local) sync_all();
  return {};
}

void Run::sync_all() {
  const Folder place = folder();
  if (place.mount == Mount::kFuse) {
    // The sync may end the file, so no write may be under way.
    const os::Lock lock(write_mutex_);
    close_for_upload(place.upload);
    if (file_) file_->mark_stored();
    if (const std::error_code failure = sync_files(place)) lose_unsynced(failure);
    const os::Lock state_lock(state_mutex_);
    spacing_.synced(file_bytes_, Clock::now());
  } else if (const std::error_code failure = sync_files(place)) {
    const os::Lock lock(write_mutex_);
    lose_unsynced(failure);
  }
  if (must_repeat_) {
    const os::Lock lock(write_mutex_);
    attempt([] {});
  }

  try {
    side_files_.sync(
        place, [this] { ++context_.syncs; },
        [this](const std::string& name, std::error_code cause) {
          health_.warn("its side file " + text::quote(name) +
                       " cannot be made safe from a power cut: " + cause.message());
        });
  } catch (const std::system_error& error) {
    postpone_sync(error.code());
  }
  sync_obstacle_.clear();
}

// As in finish(), the close comes before the sync. Its failure leaves events to write again.
void Run::close_for_upload(Upload upload) {
  if (!file_ || upload == Upload::kAtSync) return;
  std::ignore = close_file(SyncSpacing::ends_file(upload, file_->size()));
}

void Run::postpone_sync(std::error_code cause) {
  if (std::exchange(sync_obstacle_, cause) != cause) {
    health_.warn("its events are written, but are not safe from a power cut until this is fixed: " +
                 cause.message());
  }
  throw Held(cause, Clock::now() + std::chrono::milliseconds(100));
}

// Returns the failure of a sync itself.
std::error_code Run::sync_files(const Folder& place) {
  const Unsynced::Snapshot snapshot = unsynced_.snapshot();
  bool opening = false;
  try {
    for (const Unsynced::FileToSync& entry : snapshot.files) {
      std::shared_ptr<File> file = entry.descriptor.lock();
      opening = true;
      if (!file) file = context_.disk.open(place, entry.name, Disk::Mode::kRead);
      opening = false;
      if (file) file->sync();
    }
    opening = true;
    if (snapshot.folder) context_.disk.sync_folder(place);
    unsynced_.mark_synced(snapshot);
    return {};
  } catch (const std::system_error& error) {
    // Not getting at a file says nothing about its contents, so that is only tried again.
    if (opening) postpone_sync(error.code());
    return error.code();
  }
}

void Run::rest() {
  if (!write_mutex_.try_lock()) return;
  const os::Lock lock(write_mutex_, std::adopt_lock);
  std::ignore = close_file(false);
}

void Run::look_for_neighbours() {
  const auto file = neighbours_.find_growing_file(context_.disk, folder());
  if (!file) return;
  health_.warn("another writer is logging to it too, in " + text::quote(*file) +
               ". TensorBoard's default loader follows both files; with --load_fast=false it "
               "needs --reload_multifile=true");
}

void Run::publish_state() {
  file_is_open_ = file_ && file_->descriptor();
  must_repeat_ = !to_repeat_.empty();
  if (file_) has_had_a_file_ = true;
  const os::Lock lock(state_mutex_);
  file_name_ = file_ ? std::string_view(file_->name()) : "";
  file_bytes_ = file_ ? file_->size() : 0;
  events_to_repeat_ = 0;
  for (const Slice& records : to_repeat_) events_to_repeat_ += records.events();
}

bool Run::is_worth_a_periodic_sync() {
  const os::Lock lock(state_mutex_);
  return spec_.folder.mount != Mount::kFuse || must_repeat_ ||
         (events_ > 0 && spacing_.is_due(spec_.folder.upload, file_bytes_, Clock::now()));
}

RunStatus Run::status() {
  const std::string held_up = health_.held_up();
  const os::Lock lock(state_mutex_);
  return {name_,   spec_.folder.path(), file_name_, spec_.owner, 0, events_, bytes_,
          held_up, events_to_repeat_};
}

}  // namespace tfeventd::store
