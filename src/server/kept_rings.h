#pragma once

#include <map>
#include <set>

#include "queue/ring_reader.h"
#include "server/supervisor.h"
#include "writer/peer.h"

namespace tfeventd::server {

using writer::Peer;

// The rings whose events survive even if job and daemon both die: those that it leaves with the
// supervisor, and the named ones in `folder`. Who owns one of the former is in the name that it is
// kept under, where no client can change it. For the socket thread.
class KeptRings {
 public:
  struct Orphan {
    uint64_t identity = 0;
    Peer peer;
    os::Fd ring;
  };

  KeptRings(Supervisor& supervisor, std::filesystem::path folder);

  // The store is small, so a user with too many `connections` gets no more of it.
  // Returns whether it is kept.
  bool keep(const queue::RingReader& ring, const Peer& peer, uint64_t connections);
  void forget(uint64_t identity, const Peer& peer);

  // For an orphan whose folders are not here, so that it is not taken again at once.
  void put_aside(uint64_t identity);

  // The earlier daemon's rings whose process has ended, in the order of their arrival. One whose
  // process lives waits for it to attach again, since it may still be publishing.
  std::vector<Orphan> take_orphans(const std::set<uint64_t>& being_read);

 private:
  Supervisor& supervisor_;
  const std::filesystem::path folder_;
  std::map<uint64_t, Orphan> waiting_;
  std::map<uint64_t, std::chrono::steady_clock::time_point> aside_until_;
};

}  // namespace tfeventd::server
