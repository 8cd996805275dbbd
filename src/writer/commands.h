#pragma once

#include "writer/open_runs.h"
#include "writer/request.h"

namespace tfeventd::writer {

// Carries out a request that is no event, once all before it is in the files. `frame` has its
// position, the sequence before it, and its end. Returns whether the client awaits a `done`, or
// throws Refused.
bool carry_out(Client& client, OpenRuns& runs, const Request& request, const queue::Note& frame);

}  // namespace tfeventd::writer
