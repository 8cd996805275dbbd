// Users' text and sizes as they appear in messages, log lines and terminals.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace tfeventd::text {

// Control characters and bytes that are not UTF-8 become \xNN; the rest is unchanged.
std::string printable(std::string_view bytes);

// printable(), in double quotes, and cut short if it is very long.
std::string quote(std::string_view bytes);

// "128 MiB" where that is exact, else "134217729 bytes".
std::string bytes_in_words(uint64_t bytes);

}  // namespace tfeventd::text
