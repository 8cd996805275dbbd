#pragma once

#include <tfeventd/writer.h>

#include "bindings.h"
#include "warning_queue.h"

namespace tfeventd::python {

// Has no destructor, since the library may still warn while the process exits.
inline constinit WarningQueue warnings;

// A Writer that never waits with the GIL, not even when the garbage collector ends it.
class PythonWriter {
 public:
  explicit PythonWriter(Writer writer) : writer_(std::move(writer)) {}
  PythonWriter(PythonWriter&&) = delete;
  ~PythonWriter();

  // Each use lifts a suspicion.
  Writer& writer() {
    is_suspected_.store(false, std::memory_order_relaxed);
    return writer_;
  }

  // The run has ended so, unless the writer is used again before it is dropped or settle() comes.
  void suspect(Writer::Ending ending, std::string cause);
  void settle();

 private:
  Writer writer_;
  std::atomic<bool> is_suspected_{false};  // Orders nothing.
  nb::ft_mutex mutex_;
  std::pair<Writer::Ending, std::string> suspicion_;
};

}  // namespace tfeventd::python
