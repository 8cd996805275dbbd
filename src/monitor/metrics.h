#pragma once

#include "store/disk/metered_disk.h"
#include "tfeventd/protocol.pb.h"

namespace tfeventd::monitor {

// In Prometheus's text format. `status` has all clients, and `refusals` are by code. No label holds
// a user's text, so their number is fixed and anyone may read them.
std::string format_metrics(const pb::Status& status, uint64_t held_up_clients,
                           std::span<const std::atomic<uint64_t>> refusals,
                           const store::MeteredDisk& disk);

}  // namespace tfeventd::monitor
