// Clocks, percentiles and the line of JSON that bench/run reads.
#pragma once

#include <algorithm>
#include <chrono>
#include <ctime>
#include <initializer_list>
#include <iostream>
#include <utility>
#include <vector>

namespace tfeventd::bench {

// Seconds on a clock that all processes share.
inline double now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

// Of all this process's threads.
inline double cpu_seconds() {
  return static_cast<double>(std::clock()) / CLOCKS_PER_SEC;
}

inline double percentile(std::vector<double> values, size_t percent) {
  std::ranges::sort(values);
  return values.at(values.size() * percent / 100);
}

inline void report(size_t events, std::initializer_list<std::pair<const char*, double>> figures) {
  std::cout << "{\"events\": " << events;
  for (const auto& [name, value] : figures) std::cout << ", \"" << name << "\": " << value;
  std::cout << "}\n";
}

}  // namespace tfeventd::bench
