// What each fuzz target defines, and what it may use.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tfeventd::fuzz {

// Good inputs for the fuzzer to start from.
std::vector<std::string> seeds();

void run(std::string_view input);

// Aborts unless `holds`.
void require(bool holds, const char* claim);

}  // namespace tfeventd::fuzz
