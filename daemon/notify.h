#pragma once

#include <string_view>

namespace tfeventd::daemon {

// Tells systemd of a state such as "READY=1", if NOTIFY_SOCKET says that it listens. The protocol
// is one datagram, and libsystemd would add its libraries to the memory of every private daemon.
void notify_systemd(std::string_view state);

}  // namespace tfeventd::daemon
