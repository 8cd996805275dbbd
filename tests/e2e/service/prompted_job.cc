// A job that does what each line of its input says, and answers each with "ok" or "error: ...".
//
//   open RUN | directory PATH | log COUNT | large BYTES | side PATH | flood | flush | close

#include <tfeventd/writer.h>

#include <iostream>
#include <optional>
#include <string>

int main() {
  std::optional<tfeventd::Writer> writer;
  int64_t step = 0;
  for (std::string line; std::getline(std::cin, line);) {
    const std::string verb = line.substr(0, line.find(' '));
    const std::string argument = line.substr(std::min(line.size(), verb.size() + 1));
    try {
      if (verb == "open") {
        writer = tfeventd::Writer::for_run(argument);
      } else if (verb == "directory") {
        writer = tfeventd::Writer::for_directory(argument);
      } else if (verb == "log") {
        for (int left = std::stoi(argument); left > 0; --left) writer->scalar("x", 1, step++);
      } else if (verb == "large") {
        writer->graph(std::string(std::stoul(argument), 'g'));
      } else if (verb == "side") {
        writer->append_to_side_file(argument, "added\n");
      } else if (verb == "flood") {
        std::cout << "ok\n" << std::flush;
        while (true) writer->scalar("x", 1, step++);
      } else if (verb == "flush") {
        writer->flush();
      } else if (verb == "close") {
        writer->close();
      } else {
        throw std::invalid_argument("no such verb");
      }
      std::cout << "ok\n" << std::flush;
    } catch (const std::exception& error) {
      std::cout << "error: " << error.what() << '\n' << std::flush;
    }
  }
}
