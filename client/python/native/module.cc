#include <tfeventd/error.h>

#include "bindings.h"
#include "record/event_file_name.h"

namespace tfeventd::python {
namespace {

// `classes` are Error and ClosedError.
void raise(const Error& error, nb::handle classes) {
  using enum Error::Code;
  const nb::object message = to_str(error.what());
  if (error.code() == kInvalid || error.code() == kWrongType) {
    PyErr_SetObject(error.code() == kInvalid ? PyExc_ValueError : PyExc_TypeError, message.ptr());
    return;
  }
  const nb::object type = classes[error.code() == kClosed ? 1 : 0];
  const nb::object exception = type(message);
  exception.attr("unwritten") = error.unwritten();
  PyErr_SetObject(type.ptr(), exception.ptr());
}

void raise_errors_as(nb::handle error_class, nb::handle closed_class) {
  const auto translate = [](const std::exception_ptr& thrown, void* classes) {
    try {
      std::rethrow_exception(thrown);
    } catch (const Error& error) {
      raise(error, static_cast<PyObject*>(classes));
    }
  };
  // Kept for good, since a writer may be used while the interpreter exits.
  nb::register_exception_translator(translate,
                                    nb::make_tuple(error_class, closed_class).release().ptr());
}

}  // namespace
}  // namespace tfeventd::python

NB_MODULE(_native, module) {
  using namespace tfeventd::python;

  // A job need not close its writers, and a daemon thread may hold one to the end.
  nb::set_leak_warnings(false);

  module.attr("__version__") = TFEVENTD_PYTHON_VERSION;
  module.def("is_event_file_name", [](const nb::bytes& name) {
    return tfeventd::record::is_event_file_name(view_of(name));
  });
  module.def("raise_errors_as", raise_errors_as);
  module.def("current_frame",
             [] { return nb::borrow(reinterpret_cast<PyObject*>(PyEval_GetFrame())); });
  bind_index(module);
  bind_last_words(module);
  bind_messages(module);
  bind_palette(module);
  bind_reading(module);
  bind_short_cut(module);
  bind_summary(module);
  bind_upload(module);
  bind_writer(module);
}
