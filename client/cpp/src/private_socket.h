#pragma once

#include <string>

namespace tfeventd::client {

// Where the private daemon listens. It is the same for all processes that may share a daemon, and
// different for all others. Makes its folder.
std::string private_socket();

// The `earlier` result, unless its folder can no longer be had: XDG_RUNTIME_DIR is removed at
// logout though jobs go on, and once /tmp is cleaned anybody can take the name.
std::string private_socket_after(const std::string& earlier);

// The Slurm job and step of this process, such as "12.0"; empty outside Slurm.
std::string slurm_step();

}  // namespace tfeventd::client
