#include "daemon/log.h"

#include <poll.h>
#include <spdlog/pattern_formatter.h>
#include <spdlog/sinks/sink.h>
#include <spdlog/spdlog.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <condition_variable>
#include <csignal>
#include <cstdlib>
#include <mutex>
#include <string>
#include <thread>
#include <utility>

#include "text/quote.h"

namespace tfeventd::daemon {
namespace {

constexpr size_t kBufferBytes = size_t{256} << 10;

// The journal stamps lines itself, and reads a priority from their start.
bool is_journal(int descriptor) {
  const char* stream = std::getenv("JOURNAL_STREAM");
  struct stat status{};
  return stream != nullptr && fstat(descriptor, &status) == 0 &&
         stream == std::to_string(status.st_dev) + ":" + std::to_string(status.st_ino);
}

std::string_view journal_priority(spdlog::level::level_enum level) {
  if (level >= spdlog::level::err) return "<3>";
  if (level == spdlog::level::warn) return "<4>";
  return level == spdlog::level::info ? "<6>" : "<7>";
}

// Returns what could not be written.
std::string_view write_all(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = write(descriptor, bytes.data(), bytes.size());
    if (count > 0) {
      bytes.remove_prefix(count);
    } else if (count < 0 && errno == EAGAIN) {
      pollfd writable{.fd = descriptor, .events = POLLOUT};
      poll(&writable, 1, -1);
    } else if (count == 0 || errno != EINTR) {
      break;
    }
  }
  return bytes;
}

}  // namespace

class Log::Sink final : public spdlog::sinks::sink {
 public:
  explicit Sink(int descriptor) : descriptor_(descriptor), journal_(is_journal(descriptor)) {
    formatter_ = std::make_unique<spdlog::pattern_formatter>(
        journal_ ? "%v" : "%Y-%m-%d %H:%M:%S.%e tfeventd %l: %v");
  }

  void log(const spdlog::details::log_msg& message) override {
    const std::lock_guard lock(mutex_);
    if (waiting_.size() >= kBufferBytes) {
      ++dropped_;
      return;
    }
    append(message);
    changed_.notify_all();
  }

  void flush() override {
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, std::chrono::seconds(1), [&] { return waiting_.empty() && !writing_; });
  }

  void set_pattern(const std::string& pattern) override {
    set_formatter(std::make_unique<spdlog::pattern_formatter>(pattern));
  }

  void set_formatter(std::unique_ptr<spdlog::formatter> formatter) override {
    const std::lock_guard lock(mutex_);
    formatter_ = std::move(formatter);
  }

  [[noreturn]] void write_for_ever() {
    // SIGPIPE and SIGXFSZ become errors of write(), and no signal's handler waits for this thread.
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, nullptr);

    size_t unreported = 0;
    std::unique_lock lock(mutex_);
    while (true) {
      changed_.wait(lock, [&] { return !waiting_.empty(); });
      unreported += std::exchange(dropped_, 0);
      if (unreported > 0) {
        const std::string note =
            std::to_string(unreported) + " log lines were lost: the log's output did not take them";
        append({"", spdlog::level::warn, note});
      }
      const std::string batch = std::exchange(waiting_, {});
      writing_ = true;
      lock.unlock();
      const std::string_view rest = write_all(descriptor_, batch);
      const auto failed = static_cast<size_t>(std::ranges::count(rest, '\n'));
      // The note comes last, so it is among the lines that failed, if any did.
      unreported = failed == 0 ? 0 : unreported + failed - (unreported > 0 ? 1 : 0);
      lock.lock();
      writing_ = false;
      changed_.notify_all();
    }
  }

 private:
  void append(spdlog::details::log_msg message) {
    // No text of a client's can forge a line or steer a terminal.
    const std::string payload = text::printable({message.payload.data(), message.payload.size()});
    message.payload = payload;
    spdlog::memory_buf_t line;
    formatter_->format(message, line);
    if (journal_) waiting_ += journal_priority(message.level);
    waiting_.append(line.data(), line.size());
  }

  const int descriptor_;
  const bool journal_;

  std::mutex mutex_;  // Never held across a write.
  std::condition_variable changed_;
  std::unique_ptr<spdlog::formatter> formatter_;
  std::string waiting_;
  size_t dropped_ = 0;
  bool writing_ = false;
};

Log::Log(int descriptor, LogLevel level) : sink_(std::make_shared<Sink>(descriptor)) {
  // Detached, and with its own share of the sink, since it may be stuck in write() at exit.
  std::thread([sink = sink_] { sink->write_for_ever(); }).detach();

  spdlog::set_default_logger(std::make_shared<spdlog::logger>("tfeventd", sink_));
  set_level(level);
}

void Log::set_level(LogLevel level) {
  constexpr std::array kLevels{spdlog::level::debug, spdlog::level::info, spdlog::level::warn,
                               spdlog::level::err};
  spdlog::default_logger()->set_level(kLevels.at(static_cast<size_t>(level)));
}

void Log::flush() {
  sink_->flush();
}

}  // namespace tfeventd::daemon
