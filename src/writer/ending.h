// Logs to a client's runs how its job has ended; see record/end_mark.h. For its writer thread.
#pragma once

#include "record/end_mark.h"
#include "writer/open_runs.h"

namespace tfeventd::writer {

// A death is logged once for each writer. That it finished is logged by the job's last writer,
// unless one has died or the run says so already.
void log_end(OpenRun& open, record::EndMark mark);

// What the client has said of one run. Throws Refused.
void log_end(OpenRun& open, const pb::Ending& ending);

// To all of its runs: what the process has left in its ring as it was about to end.
void log_fate(Client& client, OpenRuns& runs, uint32_t fate);

// To all of its runs, once it has hung up.
void log_hang_up(Client& client, OpenRuns& runs);

}  // namespace tfeventd::writer
