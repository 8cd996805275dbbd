#pragma once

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

// events.out.tfevents.<seconds>.<host>.<counter><suffix>. It sorts after `latest`, whatever the
// clock says, because TensorBoard reads a run's files in that order.
std::string next_file_name(std::string_view latest, int64_t seconds, std::string_view host,
                           std::string_view suffix);

}  // namespace tfeventd::store
