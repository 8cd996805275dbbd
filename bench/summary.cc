// summary_bench histogram|photo FILE EVENTS
//
// FILE holds float32 values; those of a photo are [3, 512, 512] in 0 to 1, as PyTorch takes it.

#include <tfeventd/writer.h>

#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

#include "stopwatch.h"

int main(int argc, char** argv) {
  using namespace tfeventd;
  const std::vector<std::string> args(argv, argv + argc);
  std::vector<float> values(std::filesystem::file_size(args.at(2)) / sizeof(float));
  std::ifstream(args[2], std::ios::binary)
      .read(reinterpret_cast<char*>(values.data()), std::ssize(values) * 4);
  const int events = std::stoi(args.at(3));

  auto writer = Writer::for_run("summary");
  const auto log = [&](int step) {
    if (args[1] == "histogram") return writer.histogram("t", values, step);
    writer.image("t", {values, {3, 512, 512}}, step,
                 {.scale = PixelScale::kUnit, .channels_first = true, .exact_tag = true});
  };
  log(0);
  writer.flush();

  const double cpu_before = bench::cpu_seconds();
  const double start = bench::now();
  for (int step = 1; step < events; ++step) log(step);
  writer.close();
  const double share = 1.0 / (events - 1);
  bench::report(static_cast<size_t>(events),
                {{"time", (bench::now() - start) * share * 1e6},
                 {"cpu_seconds", (bench::cpu_seconds() - cpu_before) * share * events}});
}
