#pragma once

#include "writer/frames.h"
#include "writer/open_runs.h"

namespace tfeventd::writer {

// Pulls one client's frames out of its ring, strictly in order, on a writer thread that it holds
// while there is work. It keeps trying for as long as the disk fails, with that thread and one
// buffer, so a stalled run holds up the processes that write to it and no others. The public
// methods are for the socket thread.
class ClientWriter {
 public:
  // It, `client` and its ring must last until it is finished, or the writer threads have ended.
  explicit ClientWriter(Client& client);

  // Has it write all that is published by now.
  void wake();

  // Has it write what lies before `untrusted_end`, and no more. Unless the client `has_ended`, it
  // goes on with the next daemon. Only a client's end moves the goal once it is set, and only until
  // the runs are being closed. Returns whether this one counts.
  bool finish_at(uint64_t untrusted_end, bool has_ended);

  // Asks for one notification once it has released something.
  void notify_on_release();

  struct State {
    bool is_busy = false;
    bool waits_for_replies = false;  // It needs a wake() once the outbox has room.
    bool is_finished = false;
    bool has_failed = false;              // The ring is broken.
    bool is_for_another = false;          // It was left unread, for a daemon that sees its folders.
    std::chrono::duration<double> lag{};  // How long the oldest unwritten frames have waited.
  };
  State state();

  uint64_t open_runs() const { return runs_.count(); }

 private:
  struct End {
    uint64_t untrusted_position = 0;
    bool has_ended = false;
  };

  void work();
  bool write_published();
  std::optional<End> end();
  bool begin_closing(const End& reached);
  void claim_runs_once_gone();
  void write_next(uint64_t end);
  void carry_out_command();
  void release();
  void wait_for_memory();

  Client& client_;
  queue::Consumer& ring_ = *client_.ring;

  // For the writer thread.
  OpenRuns runs_{client_};
  Frames frames_{ring_, client_.shared.budget};
  uint32_t logged_fate_ = 0;
  bool has_claimed_ = false;
  bool stopped_for_replies_ = false;
  int memory_failures_ = 0;  // In a row.
  Clock::time_point memory_logged_at_;

  os::Mutex mutex_;
  State state_ GUARDED_BY(mutex_);
  std::optional<Clock::time_point> woken_at_ GUARDED_BY(mutex_);  // If it is to look again.
  Clock::time_point working_since_ GUARDED_BY(mutex_);
  std::optional<End> end_ GUARDED_BY(mutex_);
  bool is_closing_ GUARDED_BY(mutex_) = false;
  bool notifies_on_release_ GUARDED_BY(mutex_) = false;
};

}  // namespace tfeventd::writer
