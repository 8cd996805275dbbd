#pragma once

#include "writer/client.h"
#include "writer/job_note.h"

namespace tfeventd::writer {

// What a client's handle stands for: a run, and the steps until that may be written. A folder that
// has never taken a file, and is forbidden or impossible, will not get better by waiting: the steps
// throw Refused for it, so that it holds up none of the client's other runs. They wait out any
// other trouble. For one writer thread at a time.
struct OpenRun {
  using Attempt = std::function<void()>;

  // For `open`: refuses a bad folder while the job can still choose another. If the disk is only
  // unwell the run counts as open, and its first write tries again.
  void open_now();

  // Looks the folder up, unless that is done.
  void take_lease();

  // Takes the lease, and then lets clients that have gone finish with the run.
  void await_turn();

  // Waits for every client that has gone and left events for the run or its sub-runs. The client
  // sees their progress as its own.
  void await_ended();

  // Throws store::Deleted if its job is over and the user has deleted the run.
  void throw_if_deleted();

  // From now on its events, and those of the client's other runs, may be overtaken.
  void note_hold_up();

  // Leaves word for the next daemon of the job's latest file, and whether it has begun there.
  void note_job(const std::string& file, bool has_begun);

  // Runs `call`, which makes a file in the run's folder, as a try within retry().
  void prove_folder(const Attempt& call);

  // Calls `attempt` until it ends without a failure of the disk, with growing pauses, and tells the
  // client once of each cause. Refused and Abandoned pass through, and so does store::Deleted, for
  // a job that is over. The client is told that the disk lags once a try has taken `slow_after`.
  void retry(const Attempt& attempt, std::optional<Clock::duration> slow_after = {});

  // Tries once, and again for as long as `patience` lasts. Returns why the last try failed, if it
  // did.
  std::error_code try_for(Clock::duration patience, const Attempt& attempt);

  // Tells the client why the run waits, or with no `cause` that it goes on, if that is news.
  void tell_held_up(const std::string& cause, bool logs_it = false);
  void tell(pb::Notice::Kind kind, const std::string& message) const;
  void pass_on_warnings();

  std::string label() const { return "run " + text::quote(spec.name); }
  Refused cannot_write(const std::string& what, std::error_code cause) const;

  // Null without a lease.
  store::Run* run() const { return lease ? &lease->run() : nullptr; }

  Client& client;
  uint32_t handle = 0;
  store::RunSpec spec;
  bool marks_death = false;
  bool is_restored = false;  // An earlier daemon had its `open`.
  // Of its folder, tidied without a look at the disk.
  std::string spelling = (spec.folder.path() / "").lexically_normal();

  std::unique_ptr<store::Store::Lease> lease;
  std::optional<Refused> refusal;  // Why its folder could not be used at the last try.
  store::RunHealth::Cursor told;
  std::vector<std::string> told_causes;  // Since it was last written.
  bool is_proven = false;  // Its folder has taken a file, so any trouble there may pass.
  bool has_its_turn = false;
  bool has_died = false;  // A mark says so.
  JobNote noted;
  uint64_t dropped_as_deleted = 0;

  // The folders and transfers of side files whose last piece has not come.
  std::set<std::pair<std::string, uint64_t>> unfinished_files;
  std::string refused_file;                    // The latest such side file, until the next append.
  std::optional<uint64_t> overtaken_transfer;  // Its pieces are passed over.

  // Where its events are in the batch with this number.
  uint64_t batch_number = 0;
  size_t write_index = 0;
};

// An error of the disk, for the user.
std::string in_words(std::error_code cause);

}  // namespace tfeventd::writer
