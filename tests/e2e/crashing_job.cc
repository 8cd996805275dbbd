// crashing_job FOLDER BEFORE AFTER DEATH: logs 100 points through the C interface, and dies. BEFORE
// and AFTER name the signal handlers that it installs around the opening. With "-" as the folder it
// opens nothing, and so shows how it dies without the library.

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <tfeventd/tfeventd.h>
#include <tfeventd/writer.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csetjmp>
#include <csignal>
#include <cstdlib>
#include <functional>
#include <map>
#include <string>
#include <thread>
#include <tuple>

namespace {

constexpr size_t kPage = 64 << 10;

tfeventd_writer* writer = nullptr;
template <int kLayer>
std::array<struct sigaction, NSIG> earlier;
char* guarded = nullptr;  // Two pages, of which only the first may be touched.
sigjmp_buf recovery;

void say(std::string_view text) {
  std::ignore = ::write(STDERR_FILENO, text.data(), text.size());
}

void log_point(const char* tag, int64_t step) {
  if (writer != nullptr) tfeventd_scalar(writer, tag, static_cast<double>(step), step);
}

void touch(char* address) {
  *static_cast<volatile char*>(address) = 1;
}

void fault() {
  touch(guarded + kPage + 1);
}

template <int kLayer>
void restore(int number) {
  say("handled\n");
  ::sigaction(number, &earlier<kLayer>.at(number), nullptr);
}

// The fault that "goes-on" and "jumps" expect, as a JVM does.
bool is_expected(const siginfo_t* info) {
  return info->si_addr == guarded + kPage;
}

struct Handler {
  unsigned flags;
  void (*function)(int, siginfo_t*, void*);
};

template <int kLayer>
const std::map<std::string, Handler> kHandlers{
    {"returns", {0, [](int number, siginfo_t*, void*) { restore<kLayer>(number); }}},
    {"raises",
     {SA_NODEFER, [](int number, siginfo_t*, void*) { restore<kLayer>(number), ::raise(number); }}},
    {"exits", {0, [](int, siginfo_t*, void*) { say("handled\n"), ::_exit(7); }}},
    {"calls-exit", {0, [](int, siginfo_t*, void*) { say("handled\n"), std::exit(7); }}},
    {"once", {SA_RESETHAND, [](int, siginfo_t*, void*) { say("handled\n"); }}},
    {"chains",
     {0,
      [](int number, siginfo_t* info, void* context) {
        say("handled\n");
        const struct sigaction& next = earlier<kLayer>.at(number);
        if (next.sa_handler != SIG_DFL) return next.sa_sigaction(number, info, context);
        if (number != SIGTERM) std::signal(number, SIG_DFL);
      }}},
    {"goes-on",
     {0,
      [](int number, siginfo_t* info, void*) {
        if (!is_expected(info)) return restore<kLayer>(number);
        ::mprotect(guarded + kPage, kPage, PROT_WRITE);
      }}},
    {"jumps", {0, [](int number, siginfo_t* info, void*) {
                 if (!is_expected(info)) return restore<kLayer>(number);
                 ::siglongjmp(recovery, 1);
               }}}};

template <int kLayer>
void install(const std::string& name) {
  if (name == "-") return;
  struct sigaction action{};
  action.sa_sigaction = kHandlers<kLayer>.at(name).function;
  action.sa_flags = static_cast<int>(kHandlers<kLayer>.at(name).flags | SA_SIGINFO);
  for (const int number : {SIGSEGV, SIGABRT, SIGTERM}) {
    ::sigaction(number, &action, &earlier<kLayer>.at(number));
  }
}

int recurse(const volatile char* above) {
  std::array<volatile char, 1024> frame{*above};
  return frame[0] == 0 ? recurse(frame.data()) + frame[1] : 0;
}

void survive_a_fault() {
  if (sigsetjmp(recovery, 1) == 0) touch(guarded + kPage);
  ::mprotect(guarded + kPage, kPage, PROT_NONE);
}

// It notes each call that has returned in the file "count", and never ends.
void flood_in_a_thread() {
  const int file = ::open("count", O_RDWR | O_CREAT | O_TRUNC, 0600);
  std::ignore = ::ftruncate(file, 8);
  auto* count = static_cast<std::atomic<int64_t>*>(
      ::mmap(nullptr, 8, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0));
  std::thread([count] {
    for (;; ++*count, ::usleep(20)) log_point("flood", *count);
  }).detach();
  while (*count < 10) std::this_thread::yield();
}

const std::map<std::string, std::function<void()>> kDeaths{
    {"segv", fault},
    {"bus",
     [] {
       const int empty = ::memfd_create("empty", 0);
       touch(static_cast<char*>(::mmap(nullptr, 1, PROT_WRITE, MAP_SHARED, empty, 0)));
     }},
    {"trap", [] { __builtin_trap(); }},
    {"fpe", [] { ::raise(SIGFPE); }},  // Not every processor minds a division by zero.
    {"abort", [] { std::abort(); }},
    {"term", [] { ::raise(SIGTERM); }},
    {"_exit", [] { ::_exit(3); }},
    {"exit", [] { std::exit(3); }},
    {"static",
     [] {
       static const auto lasting = tfeventd::Writer::for_directory("slow/static");
       std::exit(3);
     }},
    {"throw", [] { throw std::out_of_range("no such layer"); }},
    {"fail", [] { tfeventd_fail(writer, "the solver diverged"); }},
    {"overflow", [] { recurse(guarded); }},
    // The library holds its lock while it copies these bytes.
    {"in-call",
     [] {
       writer != nullptr ? void(tfeventd_summary(writer, guarded + kPage - 8, 64, 0)) : fault();
     }},
    {"threads",
     [] {
       for (int i = 0; i < 4; ++i) std::thread(fault).detach();
       ::sleep(60);
     }},
    {"beside-a-flood", [] { flood_in_a_thread(), fault(); }},
    {"before-an-exit", [] { std::thread(fault).detach(), ::usleep(50'000); }},
    {"after-many",
     [] {
       for (int step = 0; step < 2000; ++step) log_point("survived", step), survive_a_fault();
       fault();
     }},
    {"child", [] {
       if (::fork() == 0) fault();
       int status = 0;
       ::wait(&status);
       say("the child's signal: " + std::to_string(WTERMSIG(status)) + "\n");
       ::_exit(0);
     }}};

}  // namespace

int main(int argc, char** argv) {
  if (argc != 5) return 2;
  guarded = static_cast<char*>(
      ::mmap(nullptr, 2 * kPage, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  ::mprotect(guarded + kPage, kPage, PROT_NONE);
  install<0>(argv[2]);
  if (argv[1] != std::string("-")) writer = tfeventd_open_directory(argv[1]);
  install<1>(argv[3]);
  for (int step = 0; step < 100; ++step) log_point("a", step);
  kDeaths.at(argv[4])();
}
