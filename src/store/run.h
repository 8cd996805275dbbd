#pragma once

#include "settings/settings.h"
#include "store/event_file.h"
#include "store/job.h"
#include "store/neighbours.h"
#include "store/run_health.h"
#include "store/side_files.h"
#include "store/sync_spacing.h"
#include "store/unsynced.h"

namespace tfeventd::store {

// What a client asked to open.
struct RunSpec {
  std::string name;  // As status and messages show it.
  Folder folder;
  std::string suffix;
  bool lazy = false;
  uid_t owner = 0;
  bool new_file = false;
  std::string parent;                    // Of a sub-run; see record/version_marks.h.
  std::optional<std::string> continues;  // As Job::file(), if an earlier daemon began its job.
  bool is_alive = true;                  // Its client has not gone.
  std::shared_ptr<const EndTime> ended_at{};
  std::chrono::system_clock::time_point opened_at = std::chrono::system_clock::now();
  JobPlace place{};
  bool marks_end = false;
};

// A job's events have come for a run that was deleted after that job's end.
struct Deleted : std::runtime_error {
  Deleted() : std::runtime_error("their job has ended, and its event file was deleted") {}
};

// What all runs share.
struct RunContext {
  Disk& disk;
  const CurrentSettings& settings;
  OpenFileSlots open_files;
  Retention retention;
  // Sums for status; they order nothing.
  std::atomic<uint64_t> events{0};
  std::atomic<uint64_t> bytes{0};
  std::atomic<uint64_t> syncs{0};  // Of a side file, or of all that a run had.
};

struct RunStatus {
  std::string name;
  std::string directory;
  std::string file;
  uid_t owner = 0;
  uint64_t writers = 0;
  uint64_t events = 0;
  uint64_t bytes = 0;
  std::string held_up;
  uint64_t events_to_repeat = 0;  // The disk has lost them, and only the daemon's memory has them.
};

// One folder's series of event files: which file is active, and what happens when it fails. For
// writer threads, any number at once. Disk failures throw Held.
class Run {
 public:
  Run(RunContext& context, RunSpec spec);

  Folder folder();
  RunHealth& health() { return health_; }
  // Their failures hold up no events.
  SideFiles& side_files() { return side_files_; }

  // For the first writer after a time without any, during which others may have used the folder.
  void reuse(const RunSpec& spec);

  // For a further writer. If it asks for a new file, or for another suffix or parent, all writers
  // go on in that file: TensorBoard's old loader never looks at an earlier one again.
  void join(const RunSpec& spec);

  // For all that is written from now on, which goes into a new file if it differs. For any thread.
  void set_umask(mode_t umask) { umask_ = umask; }

  // Makes sure that there is an active file.
  void start(const std::shared_ptr<Job>& job);

  // For a job that may be over. Throws std::system_error while the run's disk is not mounted.
  void throw_if_deleted(Job& job);

  // Whether the job is over, and another has made a file here since.
  bool has_successor(const Job& job);

  // For a job that goes ahead of a dead one's backlog, which has to fit in before its events.
  void leave_file_of_others(const Job& job);

  // Makes sure that a file could be made.
  void probe();

  // Adds the files that an earlier daemon on this host may have left unsynced to the next sync.
  void adopt_earlier_files();

  // Takes what it has written off the front of `records`, also when it throws. Stream::Changed
  // is no fault of the disk, and holds up no one.
  void append(const std::shared_ptr<Job>& job, Slice& records, const TakeNote& note);

  // Makes all that was written survive a power cut. Appends go on meanwhile, but on FUSE.
  void sync();

  // For its last writer: closes the file, and leaves none open. Throws Held or std::system_error
  // if the file system reports a failure now that a second copy of the events does not make good.
  // Returns a failure that no second try would show, since there is nothing to write again.
  [[nodiscard]] std::error_code finish();

  // Closes the active file unless it is being written.
  void rest();

  // Warns, once, if another writer's file in the folder has grown since the last call.
  void look_for_neighbours();

  // These are for any thread, and never wait for the disk.
  bool needs_sync() { return !unsynced_.empty() || side_files_.needs_sync() || must_repeat_; }
  bool is_worth_a_periodic_sync();
  bool has_open_file() const { return file_is_open_; }
  bool has_had_a_file() const { return has_had_a_file_; }
  // Nothing that was logged depends on its sync.
  bool is_blank() const { return events_ == 0 && !adopted_files_ && !side_files_.needs_sync(); }
  RunStatus status();

 private:
  void attempt(const auto& work) REQUIRES(write_mutex_);
  void sync_all() REQUIRES(sync_mutex_);
  void close_for_upload(Upload upload) REQUIRES(write_mutex_);
  std::error_code sync_files(const Folder& place) REQUIRES(sync_mutex_);
  [[noreturn]] void postpone_sync(std::error_code cause) REQUIRES(sync_mutex_);
  uint64_t room_in_file() const REQUIRES(write_mutex_);
  void append_some(Job& from, Slice& records, const TakeNote& note) REQUIRES(write_mutex_);
  bool is_file_over(std::error_code cause) const REQUIRES(write_mutex_);
  void turn_to(const std::shared_ptr<Job>& job) REQUIRES(write_mutex_);
  void begin_job() REQUIRES(write_mutex_);
  void note_version_record(bool is_new_file) REQUIRES(write_mutex_);
  void prepare_file(const Slice& next) REQUIRES(write_mutex_);
  void change_umask() REQUIRES(write_mutex_);
  void leave_disturbed_file() REQUIRES(write_mutex_);
  VersionMarks next_marks() REQUIRES(write_mutex_);
  void try_scratch_file(const Slice& next) REQUIRES(write_mutex_);
  void write_some(Slice& records, const TakeNote& note) REQUIRES(write_mutex_);
  std::error_code close_file(bool leave) REQUIRES(write_mutex_);
  void close_file_or_throw(bool leave) REQUIRES(write_mutex_);
  void lose_unsynced(std::error_code cause) REQUIRES(write_mutex_);
  void write_again() REQUIRES(write_mutex_);
  void publish_state() REQUIRES(write_mutex_);

  // late_jobs.cc
  bool is_deleted(Job& job) REQUIRES(write_mutex_);
  void forget_copies_of_deleted_jobs() REQUIRES(write_mutex_);
  void make_file() REQUIRES(write_mutex_);
  std::chrono::system_clock::time_point time_of_beginning() const REQUIRES(write_mutex_);

  RunContext& context_;
  const std::string name_;
  RunSpec spec_;  // Changed under both write_mutex_ and state_mutex_, and read under either.
  std::atomic<mode_t> umask_;  // What spec_ is to have by the next write. It orders nothing.
  RunHealth health_;
  Unsynced unsynced_;
  SideFiles side_files_;
  Neighbours neighbours_;

  os::Mutex sync_mutex_;  // One sync at a time, since the kernel reports a failure only once.
  std::error_code sync_obstacle_ GUARDED_BY(sync_mutex_);  // What the last sync warned of.

  os::Mutex write_mutex_;  // After sync_mutex_. Held across disk calls.
  std::optional<EventFile> file_ GUARDED_BY(write_mutex_);
  std::vector<Slice> to_repeat_
      GUARDED_BY(write_mutex_);  // Lost by a failed sync. Nothing else is written before them.
  std::shared_ptr<Job> job_ GUARDED_BY(write_mutex_);      // Whose events go into the active file.
  std::shared_ptr<Job> writing_ GUARDED_BY(write_mutex_);  // The same, or one that goes on as it.
  bool is_file_late_ GUARDED_BY(write_mutex_) = false;     // The last one made is a late job's.
  bool may_not_be_latest_ GUARDED_BY(write_mutex_) = false;
  bool made_file_ GUARDED_BY(write_mutex_) = false;  // In the current attempt.

  os::Mutex state_mutex_;  // Innermost, and never held across a disk call.
  std::string file_name_ GUARDED_BY(state_mutex_);
  uint64_t file_bytes_ GUARDED_BY(state_mutex_) = 0;
  uint64_t events_to_repeat_ GUARDED_BY(state_mutex_) = 0;
  SyncSpacing spacing_ GUARDED_BY(state_mutex_){Clock::now()};

  // Changed under write_mutex_, for those who must not wait for it. Only must_repeat_ orders
  // anything: it is set before unsynced_ is emptied, and needs_sync() reads it after that.
  std::atomic<uint64_t> events_{0};
  std::atomic<uint64_t> bytes_{0};
  std::atomic<bool> file_is_open_{false};
  std::atomic<bool> must_repeat_{false};
  std::atomic<bool> adopted_files_{false};
  std::atomic<bool> has_had_a_file_{false};
};

}  // namespace tfeventd::store
