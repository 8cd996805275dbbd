#pragma once

#include "writer/open_runs.h"

namespace tfeventd::writer {

// The folders that a gone client has a lease on, and those that the rest of its backlog is for.
std::set<std::string> folders_ahead(Client& client, OpenRuns& runs);

}  // namespace tfeventd::writer
