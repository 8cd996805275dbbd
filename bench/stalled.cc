// stalled_bench CALLS: logs scalars to the run "slow", 0.4 ms apart, and times the calls. It fails
// if one would block.

#include <tfeventd/writer.h>

#include <string>
#include <thread>

#include "stopwatch.h"

int main(int argc, char** argv) {
  using namespace tfeventd::bench;
  if (argc != 2) return 2;
  auto writer = tfeventd::Writer::for_run("slow", {.lazy = true});
  std::vector<double> microseconds;
  for (int64_t step = 0, calls = std::stoll(argv[1]); step < calls; ++step) {
    const double start = now();
    if (!writer.try_scalar("loss", 0.5, step)) return 1;
    microseconds.push_back((now() - start) * 1e6);
    std::this_thread::sleep_for(std::chrono::microseconds(400));
  }
  writer.close();
  report(microseconds.size(), {{"slowest call", std::ranges::max(microseconds)}});
}
