#pragma once

#include <functional>
#include <optional>
#include <set>
#include <unordered_map>

#include "os/fd.h"
#include "store/store.h"
#include "writer/activity.h"

namespace tfeventd::writer {

// Knows which clients have gone and left a backlog. That must reach a run before the events of the
// job that resumes it, or TensorBoard shows the old points in place of the new. For any thread.
class Succession {
 public:
  // A gone client that a run has to wait for.
  struct Predecessor {
    std::string held_up;   // Why its work on this very run waits, if it does.
    bool overdue = false;  // It is stuck on another run, and not worth waiting for any longer.
    Clock::time_point progressed_at{};
  };

  // One client's place among the others, in the order of their arrival.
  class Turn {
   public:
    // A negative `socket` is that of a client that has gone.
    Turn(Succession& succession, int socket, Activity& activity);
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    ~Turn() { finish(); }

    uint64_t id() const { return id_; }

    // Its socket has ended.
    void mark_gone();
    bool is_gone() const { return ended_at_->load() != Clock::time_point::max(); }
    std::shared_ptr<const store::EndTime> ended_at() const { return ended_at_; }

    // The folders that the rest of its backlog may be for. Until it
    // has said so, a gone client may have events for any run.
    void claim(std::set<std::string> folders);

    // It will write nothing more.
    void finish();

    // Tells of another client, as things are now, whether the two are processes of one job if they
    // have a run open together.
    std::function<bool(uint64_t)> runs_beside(bool is_inherited);

    // A gone client waits only for those that arrived before it, so no two wait for each other.
    std::optional<Predecessor> predecessor(const store::Store::Lease& lease);

    void look_for_hang_ups();
    bool others_have_gone() const;

    // For a client that lives: a gone one that has events for the run `name`, or for one below it.
    std::optional<Predecessor> ended_writer(const store::Store::Lease& lease,
                                            const std::string& name);

   private:
    friend class Succession;

    Succession& succession_;
    Activity& activity_;
    uint64_t id_;
    // Long ago for a ring that was left behind.
    const std::shared_ptr<store::EndTime> ended_at_ =
        std::make_shared<store::EndTime>(Clock::time_point::max());
    // Guarded by the succession's mutex.
    Clock::time_point gone_at_;
    std::optional<std::set<std::string>> claims_;
  };

  Succession();

 private:
  void mark_gone(uint64_t id) REQUIRES(mutex_);
  void notice_hang_ups() REQUIRES(mutex_);

  // Watches all sockets, since the socket thread may meet a successor before the hang-up.
  const os::Fd hang_ups_;
  os::Mutex mutex_;  // Before an activity's and the store's.
  uint64_t last_id_ GUARDED_BY(mutex_) = 0;
  std::unordered_map<uint64_t, Turn*> connected_ GUARDED_BY(mutex_);
  std::unordered_map<uint64_t, Turn*> gone_ GUARDED_BY(mutex_);
};

}  // namespace tfeventd::writer
