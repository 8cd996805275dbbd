#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tfeventd::store {

inline constexpr std::string_view kEventFilePrefix = "events.out.tfevents.";
inline constexpr size_t kMaxSuffixBytes = 128;  // With the longest host, a name stays under 255.

// This machine's name, as far as it is safe in a file name.
std::string host_name();

// For a name that a client could have changed: whether it may be that of a file of ours.
bool may_be_our_file(std::string_view name);

// The last of `names` that starts as ours do, with the prefix and ten digits; empty if none does.
std::string_view latest_event_file(const std::vector<std::string>& names);

// The last of `names` that next_file_name() could have made for `host`; empty if there is none.
std::string_view latest_file_of(std::string_view host, const std::vector<std::string>& names);

// events.out.tfevents.<seconds>.<host>.<counter><suffix>. The counter starts at the microsecond, so
// that a run which is deleted and begun again gets other names. It sorts after `latest`, whatever
// the clock says, because TensorBoard reads a run's files in that order.
std::string next_file_name(std::string_view latest, std::chrono::system_clock::time_point now,
                           std::string_view host, std::string_view suffix);

// `place` with ~<microseconds> before the suffix, which sorts right after it. If several jobs have
// the same place, their files are in the order in which they `opened` the run.
std::string late_file_name(std::string_view place, std::chrono::system_clock::time_point opened,
                           std::string_view suffix);

}  // namespace tfeventd::store
