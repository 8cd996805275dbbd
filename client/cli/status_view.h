// The daemon's status as text. Rates are for the time since the status `before`.
#pragma once

#include <string>

#include "tfeventd/protocol.pb.h"

namespace tfeventd::cli {

// One line, with every field under its name in the protocol.
std::string status_json(const pb::Status& now, const pb::Status& before);

std::string status_table(const pb::Status& now, const pb::Status& before);

}  // namespace tfeventd::cli
