#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <future>
#include <thread>
#include <vector>

namespace tfeventd::reading {

// What `work(0)` to `work(count - 1)` give, in that order. Throws what one of them has thrown.
template <class Work>
auto in_parallel(size_t count, const Work& work) {
  constexpr size_t kMostThreads = 4;  // A login node is shared, and more would wait for the disk.
  std::vector<std::invoke_result_t<Work, size_t>> results(count);
  std::atomic<size_t> next{0};  // Only hands out numbers; get() orders the results.
  const auto take_turns = [&] {
    for (size_t index = 0; (index = next++) < count;) results[index] = work(index);
  };
  std::vector<std::future<void>> others;
  while (others.size() + 1 <
         std::min({count, kMostThreads, size_t{std::thread::hardware_concurrency()}})) {
    // Where no thread can be made, this defers the work to get().
    others.push_back(std::async(take_turns));
  }
  take_turns();
  for (std::future<void>& other : others) other.get();
  return results;
}

}  // namespace tfeventd::reading
