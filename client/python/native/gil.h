// Working and waiting without the GIL, in a way that Ctrl-C can end.
#pragma once

#include <nanobind/nanobind.h>

namespace tfeventd::python {

// Releases the calling thread's GIL for its lifetime.
class ReleasedGil {
 public:
  ReleasedGil();
  ~ReleasedGil();
  ReleasedGil(const ReleasedGil&) = delete;
  ReleasedGil& operator=(const ReleasedGil&) = delete;

  // For Options::on_wait: runs Python's signal handlers, and throws what one of them raises. Does
  // nothing outside a ReleasedGil, so the library may call it after the interpreter has ended.
  static void check_signals();

 private:
  ReleasedGil* outer_;  // A signal handler may call a writer in turn.
  PyThreadState* thread_;
};

}  // namespace tfeventd::python
