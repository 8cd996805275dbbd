// The daemon that a client starts for itself. Failures throw Error.
#pragma once

#include <chrono>
#include <functional>
#include <string>

namespace tfeventd::client {

// Calls `try_to_connect` until it succeeds, and starts the daemon if no one else is doing so.
void reach_private_daemon(const std::string& socket, std::chrono::milliseconds timeout,
                          const std::function<bool()>& try_to_connect);

}  // namespace tfeventd::client
