// How the process's descriptors are shared out, and so who may connect. For the socket thread.
#pragma once

#include "server/session.h"

namespace tfeventd::server {

// The config's number, or fewer if the process may not open enough files.
uint64_t open_event_files(const Settings& settings);

// Who is at the other end of `socket`. Nothing if the client is refused, which it has then been
// told.
std::optional<Peer> admit(Sessions& sessions, int socket);

}  // namespace tfeventd::server
