#pragma once

#include <memory>

namespace tfeventd::daemon {

enum class LogLevel { kDebug, kInfo, kWarning, kError };

// While it lives, spdlog's default logger goes to a descriptor through a thread of its own, so a
// full pipe, a paused terminal or a hung disk holds up no caller. Lines that do not fit its buffer
// are dropped, and a later line says how many.
//
// spdlog's own asynchronous logger would join its thread at exit, however stuck that is.
class Log {
 public:
  Log(int descriptor, LogLevel level);
  ~Log() { flush(); }

  Log(const Log&) = delete;
  Log& operator=(const Log&) = delete;

  void set_level(LogLevel level);

  // Waits for the lines so far, for a second at most.
  void flush();

 private:
  class Sink;
  std::shared_ptr<Sink> sink_;
};

}  // namespace tfeventd::daemon
