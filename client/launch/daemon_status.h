#pragma once

#include <string>

#include "tfeventd/protocol.pb.h"

namespace tfeventd::launch {

// Without this process among its clients. Throws std::runtime_error, and std::system_error if no
// daemon listens there.
pb::Status status_of_daemon(const std::string& socket_path);

}  // namespace tfeventd::launch
