// steady_job RUN: logs the steps 0, 1, 2... of "loss" until a line arrives. It prints 0 when it has
// started and the number of calls when it has stopped, and closes the run at the end of its input.

#include <poll.h>
#include <tfeventd/writer.h>
#include <unistd.h>

#include <iostream>
#include <limits>

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  auto writer = tfeventd::Writer::for_run(argv[1]);
  int step = 0;
  std::cout << step << '\n' << std::flush;
  for (pollfd input{.fd = STDIN_FILENO, .events = POLLIN}; poll(&input, 1, 2) == 0; ++step) {
    writer.scalar("loss", step, step);
  }
  std::cout << step << '\n' << std::flush;
  std::cin.ignore(std::numeric_limits<std::streamsize>::max());
  writer.close();
}
