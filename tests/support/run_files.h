// What a run's folder holds. A missing folder holds nothing.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "tfeventd/events.pb.h"

namespace tfeventd::test {

std::string read_file(const std::filesystem::path& path);

// In the order in which TensorBoard reads them.
std::vector<std::filesystem::path> event_files(const std::filesystem::path& folder);

// Visits all events of a file but its version records and the marks that a job has finished, and
// returns whether it ends inside a record. Throws on other damage, and if the version record is not
// the first.
bool visit_events(const std::filesystem::path& file,
                  const std::function<void(const pb::Event&)>& visit);

std::vector<pb::Event> read_events(const std::filesystem::path& folder);
std::vector<int64_t> read_steps(const std::filesystem::path& folder);

// The message of each SessionLog STOP.
std::vector<std::string> read_end_marks(const std::filesystem::path& folder);

// 0, 1, ... count - 1.
std::vector<int64_t> steps_below(int64_t count);

}  // namespace tfeventd::test
