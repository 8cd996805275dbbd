#pragma once

#include "tfeventd/protocol.pb.h"

namespace tfeventd::launch {

// A status that has only `waiting`: the named rings of this user's ended processes that hold
// events.
pb::Status left_backlogs();

}  // namespace tfeventd::launch
