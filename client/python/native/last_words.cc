// What the package adds to the library's last words: os._exit(), and uploads.

#include "last_words.h"

#include <sys/wait.h>

#include "bindings.h"
#include "containment.h"
#include "fatal_signals.h"

namespace tfeventd::python {

void bind_last_words(nb::module_& module) {
  nb::class_<client::Awaited>(module, "AwaitedUpload")
      .def(
          "__init__", [](client::Awaited* self, const nb::bytes& socket, const nb::bytes& request) {
            new (self) client::Awaited(std::string(view_of(socket)), std::string(view_of(request)));
            client::catch_fatal_signals();
          });
  module.def("daemon_would_die_with_job", client::daemon_would_die_with_job);
  module.def("catch_fatal_signals_again", client::catch_fatal_signals_again);
  // With the GIL: another thread might never give it back.
  module.def("say_last_words", [](int status) {
    client::await_end_of_hold();
    client::tell_fate(W_EXITCODE(status, 0));
    client::say_last_words();
  });
}

}  // namespace tfeventd::python
