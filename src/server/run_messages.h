// What an error from a run's disk means, and how a job is told.
#pragma once

#include <string>
#include <system_error>

#include "server/batch.h"

namespace tfeventd::server {

// Whether an error says that a name cannot be used, and not that the disk is unwell.
bool is_about_the_name(std::error_code cause);
bool is_denial(std::error_code cause);

std::string in_words(std::error_code cause);
std::string label(const OpenRun& run);
std::string held_up_message(const OpenRun& run, const std::string& cause);
Refused cannot_write(const OpenRun& run, const std::string& what, std::error_code cause);

}  // namespace tfeventd::server
