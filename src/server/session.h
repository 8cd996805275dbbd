#pragma once

#include "server/kept_rings.h"
#include "server/rhythm.h"
#include "server/socket_frames.h"
#include "writer/client_writer.h"

namespace tfeventd::server {

using store::Clock;

class Session;

// What all sessions share, and what outlasts them. For the socket thread.
struct Sessions {
  struct User {
    writer::Account account;
    Clock::time_point next_status;
  };
  User& user(uid_t uid);

  // Status must not wait for the disk, so it shows the last known figures and has them renewed.
  void refresh_disk_figures(uid_t uid);

  writer::Shared& shared;
  KeptRings kept_rings;
  std::map<uint64_t, Session*> all;  // In the order of their arrival.
  std::set<uint64_t> rings;          // Those that a session is reading.
  std::unordered_map<uid_t, User> users;
  uint64_t dropped_by_past_clients = 0;
  const Clock::time_point started = Clock::now();
  Clock::time_point refusal_logged_at;
};

// One client, from its connection until all that it left behind is written: greets it, gives it a
// ring and a writer, and wakes that when there is work. No call waits. For the socket thread.
class Session {
 public:
  // What should bring about the next step().
  struct NextStep {
    bool turn = false;                    // The other clients have had one.
    bool poll = false;                    // A few milliseconds have passed.
    std::optional<Clock::time_point> at;  // That time has come.
    bool readable = false;
    bool writable = false;
    bool finished = false;
    uint64_t new_ring_bytes = 0;
  };

  // `socket` must outlive the session. `notify` asks for a step(), from any thread.
  Session(Sessions& sessions, int socket, const Peer& peer, std::function<void()> notify);
  ~Session();

  // For a session without a socket: writes what a dead process left in its ring.
  void adopt(KeptRings::Orphan orphan);

  NextStep step(bool socket_is_readable);

  // Takes in what the client has sent so far, and no more.
  void drain();
  void abandon() { client_.activity.abandon(); }

  // Measures its ring, and drops a frame that is slow to arrive if `others_wait` for its memory.
  // Returns whether it needs a step().
  bool once_a_second(bool others_wait);

  const Peer& peer() const { return client_.peer; }
  bool is_adopted() const { return socket_ < 0; }
  // Whether its ring outlasts both its process and this daemon.
  bool is_kept() const;
  // Whether its process is still there, and has a ring.
  bool goes_on() const;
  uint64_t dropped() const { return ring_ ? ring_->dropped() : 0; }
  writer::Activity::Report report() { return client_.activity.report(); }
  void describe(pb::Status::Client& client);
  uint64_t unwritten_events();

 private:
  void read_socket();
  void end_input(const std::optional<writer::Refused>& why);
  bool answer(std::string_view message, uint64_t sequence);
  void send_status(uint64_t sequence);
  void attach_ring(uint64_t sequence);
  void log_damage(std::string_view what) const;
  void use_ring();
  void finish_ring();
  void watch_ring(bool is_idle, NextStep& next);
  void charge_ring(uint64_t bytes);

  Sessions& sessions_;
  const int socket_;
  writer::Client client_;
  Inbox inbox_;
  SocketFrames frames_;
  std::optional<queue::RingReader> ring_;  // The client's own.
  std::optional<writer::ClientWriter> writer_;

  SocketFrames::Next next_ = SocketFrames::Next::kInput;
  std::optional<pb::Reply> last_reply_;  // A fatal refusal, which follows the writer's replies.
  uint64_t seen_published_ = 0;
  uint32_t seen_fate_ = 0;
  uint64_t published_a_second_ago_ = 0;
  bool draining_ = false;
  bool has_shut_input_ = false;
  bool asleep_ = false;
  bool is_kept_ = true;
  bool ring_is_spent_ = false;  // Nothing more will ever be read from it, by any daemon.
  Rhythm rhythm_{Clock::now()};
  uint64_t ring_bytes_ = 0;
};

}  // namespace tfeventd::server
