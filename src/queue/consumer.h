#pragma once

#include <optional>
#include <stdexcept>
#include <string>

#include "os/mutex.h"
#include "os/process.h"
#include "queue/ring_layout.h"

namespace tfeventd::queue {

// The peer broke the ring's rules.
class RingViolation : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// The end of a ring that a writer pulls frames from, be the ring the client's or the daemon's own.
// For any thread, but set_note() for one at a time. Reading throws RingViolation.
class Consumer {
 public:
  virtual ~Consumer() = default;

  // The end of the published frames, for a reader that has got to `position`.
  virtual uint64_t published(uint64_t position) const = 0;
  virtual void read(uint64_t position, std::span<char> into) const = 0;

  // The Open message of a handle that the client opened on an earlier daemon.
  virtual std::optional<std::string> describe_run(uint32_t /*handle*/) const { return {}; }

  // What a daemon has noted beside that message; see ring_layout.h. Noting may fail in silence.
  virtual std::string untrusted_job_note(uint32_t /*handle*/) const { return {}; }
  virtual void note_job(uint32_t /*handle*/, const std::string& /*text*/) {}

  // For a client that has hung up: whether it did so without saying that it was ending.
  virtual bool has_died() const { return false; }

  // See RingHeader.
  virtual uint32_t untrusted_fate() const { return 0; }
  virtual void set_logged_fate(uint32_t /*fate*/) {}

  // The thread that is carrying out its frames, or was when an earlier daemon was killed.
  virtual os::ThreadId untrusted_worker() const { return {}; }
  virtual void note_worker(os::ThreadId /*worker*/) {}

  // Tell the client how the disk is doing; see RingHeader.
  virtual void set_lagging(bool /*lagging*/) {}
  virtual void set_slow_disk(bool /*slow*/) {}
  virtual void set_awaits_ended(bool /*awaits*/) {}

  Note note() const {
    const os::Lock lock(note_mutex_);
    return note_;
  }

  // Releases what lies before the note's position.
  void set_note(const Note& note) {
    adopt_note(note);
    release(note);
  }

 protected:
  void adopt_note(const Note& note) {
    const os::Lock lock(note_mutex_);
    note_ = note;
  }

 private:
  virtual void release(const Note& note) = 0;

  mutable os::Mutex note_mutex_;
  Note note_ GUARDED_BY(note_mutex_);
};

}  // namespace tfeventd::queue
