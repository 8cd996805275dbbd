// The process's links: one for each daemon and mount in use, so that a disk that is held up holds
// up no other's runs. A link lasts while it has writers or undelivered events. They are dropped in
// a forked child, and flushed at exit. For any thread.
#pragma once

#include <memory>

#include "link.h"

namespace tfeventd::client {

// `timeout` and `known` are for Link's constructor. Each call needs a release_link().
std::shared_ptr<Link> acquire_link(const Endpoint& endpoint, const std::string& mount,
                                   std::chrono::milliseconds timeout,
                                   const protocol::Welcome* known);
void release_link(const Link& link);

// Whether the program is over, and only cleans up. A language's binding may know that earlier.
bool is_exiting();
void note_exiting();

// Has `tell` called with the process's exit status, unless that is 0.
void if_exit_fails(std::function<void(int status)> tell);

}  // namespace tfeventd::client
