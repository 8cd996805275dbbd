// threaded_job RUN NAME THREADS SCALARS: opens RUN, says so, and waits for a line or the end of its
// input. Then each thread logs the steps 0 to SCALARS - 1 under the tag NAME/THREAD.

#include <tfeventd/writer.h>

#include <iostream>
#include <string>
#include <thread>
#include <vector>

int main(int argc, char** argv) {
  const std::vector<std::string> args(argv, argv + argc);
  auto writer = tfeventd::Writer::for_run(args.at(1));
  std::cout << "open\n" << std::flush;
  std::cin.get();

  const int scalars = std::stoi(args.at(4));
  std::vector<std::jthread> threads(std::stoul(args.at(3)));
  for (size_t i = 0; i < threads.size(); ++i) {
    threads[i] = std::jthread([&, tag = args.at(2) + "/" + std::to_string(i)] {
      for (int step = 0; step < scalars; ++step) writer.scalar(tag, -step, step);
    });
  }
  threads.clear();
  writer.close();
}
