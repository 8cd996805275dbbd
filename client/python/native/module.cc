#include <tfeventd/error.h>

#include "bindings.h"
#include "record/event_file_name.h"

namespace tfeventd::python {
namespace {

// `errors` is the module tfeventd._run.errors.
void raise(const Error& error, nb::handle errors) {
  using enum Error::Code;
  const nb::object message = to_str(error.what());
  if (error.code() == kInvalid || error.code() == kWrongType) {
    PyErr_SetObject(error.code() == kInvalid ? PyExc_ValueError : PyExc_TypeError, message.ptr());
    return;
  }
  const char* name = error.code() == kClosed ? "ClosedError" : "Error";
  const nb::object type = errors.attr(name);
  const nb::object exception = type(message);
  exception.attr("unwritten") = error.unwritten();
  PyErr_SetObject(type.ptr(), exception.ptr());
}

}  // namespace
}  // namespace tfeventd::python

NB_MODULE(_native, module) {
  using namespace tfeventd::python;

  // A job need not close its writers, and a daemon thread may hold one to the end.
  nb::set_leak_warnings(false);
  // Kept for good: while the interpreter exits, nothing can be imported.
  PyObject* errors = nb::module_::import_("tfeventd._run.errors").release().ptr();
  const auto translate = [](const std::exception_ptr& thrown, void* types) {
    try {
      std::rethrow_exception(thrown);
    } catch (const tfeventd::Error& error) {
      raise(error, static_cast<PyObject*>(types));
    }
  };
  nb::register_exception_translator(translate, errors);

  module.attr("__version__") = TFEVENTD_PYTHON_VERSION;
  module.def("is_event_file_name", [](const nb::bytes& name) {
    return tfeventd::record::is_event_file_name(view_of(name));
  });
  bind_last_words(module);
  bind_palette(module);
  bind_reading(module);
  bind_short_cut(module);
  bind_summary(module);
  bind_upload(module);
  bind_writer(module);
}
