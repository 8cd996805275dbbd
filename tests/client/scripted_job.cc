// A job that does what each line of its input says, and answers each with a line: "ok" and perhaps
// a number, or "error" and the message. Every writer gets the steps 0, 1, 2 and so on.

#include <sys/wait.h>
#include <tfeventd/writer.h>
#include <unistd.h>

#include <chrono>
#include <cstdlib>
#include <iostream>
#include <sstream>
#include <utility>

namespace {

thread_local uint64_t allocations = 0;

}  // namespace

#ifdef TFEVENTD_SANITIZED
extern "C" __attribute__((visibility("default"))) void __sanitizer_malloc_hook(
    const volatile void*, size_t) {  // NOLINT(bugprone-reserved-identifier)
  ++allocations;
}
#else
extern "C" void* __libc_malloc(size_t);  // NOLINT(bugprone-reserved-identifier)
extern "C" __attribute__((visibility("default"))) void* malloc(size_t size) noexcept {
  ++allocations;
  return __libc_malloc(size);
}
#endif

namespace {

using tfeventd::Writer;

class Job {
 public:
  uint64_t obey(const std::string& line) {
    std::istringstream words(line);
    std::string verb;
    std::string rest;
    std::getline(words >> verb >> std::ws, rest);
    const int64_t number = std::strtoll(rest.c_str(), nullptr, 10);

    if (verb == "run") {
      writers_.push_back(Writer::for_run(rest));
    } else if (verb == "runs") {
      for (int64_t i = 0; i < number; ++i) writers_.push_back(Writer::for_run(std::to_string(i)));
    } else if (verb == "directory") {
      writers_.push_back(Writer::for_directory(rest));
    } else if (verb == "lazy") {
      writers_.push_back(Writer::for_directory(rest, {.lazy = true}));
    } else if (verb == "chdir") {
      std::filesystem::current_path(rest);
    } else if (verb == "log") {
      for (int64_t i = 0; i < number; ++i) log("loss");
    } else if (verb == "last") {  // The same, to the last writer alone.
      for (int64_t i = 0; i < number; ++i) writers_.back().scalar("loss", value_, step_++);
    } else if (verb == "step") {
      step_ = number;
    } else if (verb == "value") {
      value_ = static_cast<double>(number);
    } else if (verb == "worker") {  // A forked child logs that many, and is waited for.
      work_in_child(number);
    } else if (verb == "large") {  // One event of that many bytes, and a few more.
      return log(std::string(number, 't'));
    } else if (verb == "graph") {  // The same, but it takes no step.
      for (Writer& writer : writers_) writer.graph(std::string(number, 'g'));
    } else if (verb == "side") {
      for (Writer& writer : writers_) writer.append_to_side_file(rest, "added\n");
    } else if (verb == "embeddings") {  // That many, under the process's id as their tag.
      for (int64_t i = 0; i < number; ++i) embed();
    } else if (verb == "vectors") {  // One embedding of that many, under a fixed tag.
      const std::vector<float> vectors(number * 2, 0.5F);
      writers_.back().embedding("shared", {vectors, {number, 2}}, step_++);
    } else if (verb == "unfinished") {  // Sends that many bytes of a side file, and never ends.
      begin_side_file(number);
    } else if (verb == "flood") {  // Answers first, and never ends.
      std::cout << "ok 0\n" << std::flush;
      while (true) log("loss");
    } else if (verb == "paced") {
      return paced(number);
    } else if (verb == "flush") {
      for (Writer& writer : writers_) writer.flush();
    } else if (verb == "sync") {
      for (Writer& writer : writers_) writer.sync();
    } else if (verb == "close") {
      for (Writer& writer : writers_) writer.close();
      writers_.clear();
    } else if (verb == "dropped") {
      return writers_.at(0).dropped();
    } else if (verb == "exit") {  // Without the writers' destructors.
      std::exit(0);
    } else {
      throw std::invalid_argument("unknown command");
    }
    return 0;
  }

 private:
  // Returns how often the calls allocated.
  uint64_t log(std::string_view tag) {
    const uint64_t before = allocations;
    for (Writer& writer : writers_) writer.scalar(tag, value_, step_);
    ++step_;
    return allocations - before;
  }

  void work_in_child(int64_t count) {
    if (::fork() == 0) {
      for (int64_t i = 0; i < count; ++i) log("loss");
      ::_exit(0);
    }
    ::wait(nullptr);
    step_ += count;
  }

  void embed() {
    const std::vector<float> vectors(40, 0.5F);
    const std::string tag = std::to_string(::getpid());
    for (Writer& writer : writers_) writer.embedding(tag, {vectors, {10, 4}}, step_);
    ++step_;
  }

  void begin_side_file(int64_t bytes) {
    const std::string start(bytes, 's');
    bool sent = false;
    writers_.at(0).side_file("large/tensors.tsv", [&]() -> std::string_view {
      if (!std::exchange(sent, true)) return start;
      std::cout << "ok 0\n" << std::flush;
      while (true) ::pause();
    });
  }

  // A burst of 100 calls each millisecond, between two system calls that mark them in a trace.
  uint64_t paced(int64_t bursts) {
    using Clock = std::chrono::steady_clock;
    uint64_t allocated = 0;
    log("loss");  // Wakes the daemon, if it has fallen asleep.
    const auto start = Clock::now();
    ::getppid();
    for (int64_t i = 0; i < bursts; ++i) {
      for (int call = 0; call < 100; ++call) allocated += log("loss");
      while (Clock::now() < start + std::chrono::milliseconds(i + 1)) {
      }
    }
    ::getppid();
    return allocated;
  }

  std::vector<Writer> writers_;
  int64_t step_ = 0;
  double value_ = 0.5;
};

}  // namespace

int main() {
  Job job;
  for (std::string line; std::getline(std::cin, line); std::cout.flush()) {
    try {
      const uint64_t answer = job.obey(line);
      std::cout << "ok " << answer << '\n';
    } catch (const std::exception& error) {
      std::cout << "error " << error.what() << '\n';
    }
  }
}
