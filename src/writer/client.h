#pragma once

#include "check/event_check.h"
#include "queue/budget.h"
#include "store/disk/metered_disk.h"
#include "writer/outbox.h"
#include "writer/post_mortem.h"
#include "writer/succession.h"

namespace tfeventd::writer {

using record::Bytes;

// What all clients share. For any thread.
struct Shared {
  Shared(const Settings& first, store::Disk& real_disk, uint64_t open_files)
      : settings(first), disk(real_disk, settings), open_event_files(open_files) {}

  CurrentSettings settings;
  store::MeteredDisk disk;
  const uint64_t open_event_files;
  // Half of queue_bytes. The store has a quarter, and the rest is for what any client may take
  // beyond the budget.
  queue::Budget budget{settings->queue_bytes / 2};
  check::AudioTags audio_tags;
  Succession succession;
  MemoryKills memory_kills;
  RefusalCounts refusals{};
  store::Store store{disk, settings, open_event_files};  // Last, since it has the threads.
};

// What the socket thread and a writer thread both know of one client. Each part is for any thread.
struct Client {
  // `connection` is negative for a ring that was left behind. `notify` asks the socket thread to
  // look at the client.
  Client(Shared& all, int connection, const Peer& who, Account& users, std::function<void()> notify)
      : shared(all),
        socket(connection),
        peer(who),
        account(users),
        outbox(socket, who, users, all.refusals, std::move(notify)),
        turn(all.succession, socket, activity) {}

  // Users who share one log directory also share one allowance beyond the budget.
  queue::Budget::Grant take_whole(uint64_t bytes) const {
    return shared.budget.take_whole(bytes, shared.settings->per_user ? peer.uid : 0);
  }

  uint64_t max_event_bytes() const {
    return event_limit ? *event_limit : shared.settings->max_event_bytes;
  }

  Shared& shared;
  const int socket;
  const Peer peer;
  Account& account;
  Outbox outbox;
  Activity activity;
  Succession::Turn turn;

  std::optional<MemoryKills::Count> memory_kills;  // At its first run. For its writer thread.

  // These are set once, before its writer is made.
  queue::Consumer* ring = nullptr;
  std::optional<uint64_t> event_limit;  // A client's ring keeps the one that it was made for.
  bool is_inherited = false;     // An earlier daemon has had its ring, and opened runs for it.
  bool may_be_anothers = false;  // It is a named ring that was left behind.

  // These are for its writer thread.
  bool was_held_up = false;               // On any run, and so on all.
  bool has_looked_for_deleted = false;    // At all of its runs.
  std::set<std::string> deleted_folders;  // Each ends with a slash.
};

}  // namespace tfeventd::writer
