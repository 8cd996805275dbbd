// Says how things stand. For the socket thread; nothing here waits for the disk.
#pragma once

#include "server/session.h"

namespace tfeventd::server {

// What `asking` may see. Throws Refused.
pb::Status status_for(Sessions& sessions, uid_t asking);

// In Prometheus's text format.
std::string metrics_of(Sessions& sessions);

// How many events are unwritten, and why, for the log.
std::string describe_unwritten(Sessions& sessions);

// For a daemon that gives up: how many events a later one can store, and how many not.
void log_fate_of_unwritten(Sessions& sessions);

}  // namespace tfeventd::server
