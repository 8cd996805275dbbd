// Makes the cause of a job's end fit to be stored in a log that may be published.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace tfeventd::client {

using Variables = std::vector<std::pair<std::string, std::string>>;  // Names and values.

// Puts "***" in place of what URLs may hold of credentials, and of each value whose name speaks of
// a key, token, secret or password: in the environment, among `others`, or in the text itself.
std::string without_secrets(std::string_view text, const Variables& others = {});

// Without secrets, as UTF-8, and without its middle if it is over record::kLongestCause.
std::string storable_cause(std::string_view text);

// The type and message of the exception that the thread is handling.
std::string current_exception_in_words();

}  // namespace tfeventd::client
