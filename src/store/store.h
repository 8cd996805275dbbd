#pragma once

#include <list>
#include <unordered_map>

#include "store/run.h"
#include "store/writer_threads.h"

namespace tfeventd::store {

// All runs, one for each folder however many clients write to it, and their periodic syncs.
// For any thread; only open() waits for the disk.
class Store {
  struct Entry;

 public:
  // One client's hold on a run.
  class Lease {
   public:
    Lease(Store& store, Entry& entry, uint64_t client, std::shared_ptr<Job> job,
          std::shared_ptr<const EndTime> ended_at)
        : store_(store),
          entry_(entry),
          client_(client),
          job_(std::move(job)),
          ended_at_(std::move(ended_at)) {
      job_->add_writer(ended_at_);
    }
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;
    ~Lease();

    Run& run() const { return entry_.run; }
    const std::shared_ptr<Job>& job() const { return job_; }

    // The run's folder, without symbolic links.
    const std::string& path() const { return *entry_.key; }

    bool is_shared_with(uint64_t client) const;

    // Whether another client holds the run for the same job.
    bool has_fellows() const;

    // Says that its holder has ended. Returns whether all in its job that mark ends have, too.
    bool end();

    // Says that its holder will write no more. Returns whether all other holders have said so too.
    bool leave();

    // To be called after anything that may have written.
    void schedule_sync() const;

   private:
    friend class Store;

    Store& store_;
    Entry& entry_;
    const uint64_t client_;
    const std::shared_ptr<Job> job_;
    const std::shared_ptr<const EndTime> ended_at_;
    mode_t umask_ = 0;
    bool has_left_ = false;
    bool has_end_to_mark_ = false;
  };

  // It keeps up to `open_files` open between writes, and a quarter of queue_bytes in copies.
  Store(Disk& disk, const CurrentSettings& settings, uint64_t open_files)
      : context_{disk, settings, OpenFileSlots(open_files), Retention(settings->queue_bytes / 4)} {}

  // Makes nothing on the disk. Throws std::system_error if the folder cannot be looked up.
  // The client joins the job of a holder that it `runs_beside`, or else has one of its own.
  std::unique_ptr<Lease> open(RunSpec spec, uint64_t client,
                              const std::function<bool(uint64_t holder)>& runs_beside);

  // Starts a sync of every run that needs one.
  void start_syncs();

  // To be called about once a second: if syncs are stuck on one run, the rest get another thread.
  void add_threads_if_stuck();

  // How many runs hold events that are not synced.
  size_t unsynced_runs();

  // Grows whenever an event is written or something is synced.
  uint64_t progress() const { return context_.syncs + context_.events; }

  // Runs that are open, or not yet synced: one user's, or all.
  std::vector<RunStatus> status(std::optional<uid_t> owner = {});

  RunContext& context() { return context_; }
  WriterThreads& threads() { return threads_; }

 private:
  struct Entry {
    Entry(RunContext& context, RunSpec spec) : owner(spec.owner), run(context, std::move(spec)) {}

    const uid_t owner;
    Run run;
    const std::string* key = nullptr;
    // These are guarded by the store's mutex.
    std::vector<const Lease*> leases;
    size_t leaving = 0;
    mode_t umask = 0;  // Takes away all that any writer's does whose events may be unsynced.
    bool awaits_sync = false;  // It is in dirty_ or due_, or being synced.
    bool spared_a_round = false;
    std::optional<std::list<Entry*>::iterator> resting;
  };

  void sync_due_runs();
  mode_t umask_of_writers(const Entry& entry) REQUIRES(mutex_);
  bool should_close(Entry& entry) REQUIRES(mutex_);
  void schedule_if_needed(Entry& entry) REQUIRES(mutex_);
  void rest_if_unused(Entry& entry) REQUIRES(mutex_);

  RunContext context_;
  os::Mutex mutex_;
  std::unordered_map<std::string, Entry> runs_ GUARDED_BY(mutex_);
  std::list<Entry*> dirty_ GUARDED_BY(mutex_);  // For the next round of syncs.
  std::list<Entry*> due_ GUARDED_BY(mutex_);    // For this one.
  std::list<Entry*> resting_
      GUARDED_BY(mutex_);  // Closed and synced; a job that comes back goes on in the same file.
  bool is_crowded_ GUARDED_BY(mutex_) = false;  // Some run found no room for an open file.
  size_t awaiting_sync_ GUARDED_BY(mutex_) = 0;
  uint64_t syncs_started_ GUARDED_BY(mutex_) = 0;
  uint64_t syncs_started_earlier_ GUARDED_BY(mutex_) = 0;
  WriterThreads threads_;  // Last, so that its tasks end before the rest goes.
};

}  // namespace tfeventd::store
