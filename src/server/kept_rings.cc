#include "server/kept_rings.h"

#include <spdlog/spdlog.h>

#include <cinttypes>
#include <cstdio>

#include "text/quote.h"

namespace tfeventd::server {
namespace {

// An upgraded daemon reads this too, so it must not change.
std::string name_of(uint64_t identity, const Peer& peer) {
  return fmt::format("ring-{}-{}-{}", identity, peer.uid, peer.pid);
}

}  // namespace

KeptRings::KeptRings(Supervisor& supervisor, std::filesystem::path folder)
    : supervisor_(supervisor), folder_(std::move(folder)) {
  for (Supervisor::KeptDescriptor& kept : supervisor.take_kept()) {
    uint64_t identity = 0;
    Peer peer;
    // NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion): checked by writing it again.
    std::sscanf(kept.name.c_str(), "ring-%" SCNu64 "-%u-%d", &identity, &peer.uid, &peer.pid);
    if (kept.name == name_of(identity, peer)) {
      waiting_[identity] = {identity, peer, std::move(kept.descriptor)};
    } else {
      spdlog::warn("ignoring the passed descriptor {}", text::quote(kept.name));
    }
  }
}

bool KeptRings::keep(const queue::RingReader& ring, const Peer& peer, uint64_t connections) {
  constexpr uint64_t kMostForOneUser = 1024;
  if (ring.is_named()) return true;
  const auto earlier = waiting_.extract(ring.identity());
  if (!earlier.empty()) {
    if (name_of(0, earlier.mapped().peer) == name_of(0, peer)) return true;
    forget(ring.identity(), earlier.mapped().peer);
  }
  if (connections > kMostForOneUser && supervisor_.keeps_descriptors()) {
    spdlog::warn(
        "user {} has over {} connections: the backlog of process {} will not survive if it dies "
        "together with the daemon",
        peer.uid, kMostForOneUser, peer.pid);
    return false;
  }
  supervisor_.keep(name_of(ring.identity(), peer), ring.descriptor());
  return supervisor_.keeps_descriptors();
}

void KeptRings::forget(uint64_t identity, const Peer& peer) {
  if ((identity & queue::kNamedIdentity) == 0) return supervisor_.forget(name_of(identity, peer));
  for (const queue::NamedRing& ring : queue::named_rings(folder_)) {
    if (ring.identity == identity) ::unlink(ring.path.c_str());
  }
}

void KeptRings::put_aside(uint64_t identity) {
  aside_until_[identity] = std::chrono::steady_clock::now() + std::chrono::seconds(3);
}

std::vector<KeptRings::Orphan> KeptRings::take_orphans(const std::set<uint64_t>& being_read) {
  std::multimap<int64_t, Orphan> by_arrival;
  std::erase_if(aside_until_,
                [](const auto& entry) { return entry.second < std::chrono::steady_clock::now(); });
  for (const queue::NamedRing& named : queue::named_rings(folder_)) {
    if (being_read.contains(named.identity) || aside_until_.contains(named.identity)) continue;
    os::Fd ring = queue::open_own(named);
    if (!ring || !queue::try_to_hold(ring)) continue;
    if (named.is_draft()) {
      ::unlink(named.path.c_str());
      continue;
    }
    const int64_t arrival = queue::arrival_of(ring);
    by_arrival.emplace(arrival, Orphan{named.identity, {::geteuid(), named.pid}, std::move(ring)});
  }
  for (auto entry = waiting_.begin(); entry != waiting_.end();) {
    if (queue::has_writer(entry->second.ring)) {
      ++entry;
      continue;
    }
    const int64_t arrival = queue::arrival_of(entry->second.ring);
    by_arrival.emplace(arrival, std::move(entry->second));
    entry = waiting_.erase(entry);
  }
  std::vector<Orphan> orphans;
  orphans.reserve(by_arrival.size());
  for (auto& entry : by_arrival) orphans.push_back(std::move(entry.second));
  return orphans;
}

}  // namespace tfeventd::server
