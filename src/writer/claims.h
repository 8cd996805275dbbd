#pragma once

#include "writer/open_runs.h"

namespace tfeventd::writer {

// Looks through the rest of a gone client's backlog for the folders that it will write to and has
// no lease on yet.
std::set<std::string> folders_ahead(Client& client, OpenRuns& runs);

}  // namespace tfeventd::writer
