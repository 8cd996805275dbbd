#pragma once

#include <array>
#include <functional>

#include "os/mutex.h"
#include "writer/peer.h"
#include "writer/refused.h"

namespace tfeventd::writer {

using RefusalCounts = std::array<std::atomic<uint64_t>, pb::Refusal::Code_ARRAYSIZE>;

// One client's replies. Each goes out at once, on the thread that makes it, and waits here only if
// the socket is full. For any thread; no call waits.
class Outbox {
 public:
  Outbox(int socket, const Peer& peer, Account& account, RefusalCounts& refusals,
         std::function<void()> notify);
  Outbox(const Outbox&) = delete;
  Outbox& operator=(const Outbox&) = delete;
  ~Outbox();

  void send(const pb::Reply& reply);
  void send_unsent();

  bool empty();

  // A client that leaves this many replies unread is not served until it catches up.
  bool is_full();
  bool is_users_full() const;

  // For the drain, which serves every client: replies beyond the limit are thrown away.
  void stop_filling();

  // Only the socket thread can answer these.
  void ask_for_status(uint64_t sequence);
  std::vector<uint64_t> take_status_requests();

  // Asks the socket thread to look at this client.
  void notify() { notify_(); }

 private:
  size_t send_some(std::string_view bytes) REQUIRES(mutex_);

  const int socket_;
  const Peer peer_;
  Account& account_;
  RefusalCounts& all_refusals_;
  const std::function<void()> notify_;
  std::atomic<uint64_t> refusals_{0};  // Only a count.

  os::Mutex mutex_;
  std::string unsent_ GUARDED_BY(mutex_);
  std::vector<uint64_t> status_requests_ GUARDED_BY(mutex_);
  bool hung_up_ GUARDED_BY(mutex_);
  bool fills_ GUARDED_BY(mutex_) = true;
};

}  // namespace tfeventd::writer
