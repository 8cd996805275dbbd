#include <tfeventd/writer.h>

#include <cmath>

#include "array.h"
#include "bindings.h"
#include "gil.h"
#include "warning_queue.h"

namespace tfeventd::python {
namespace {

// Has no destructor, since the library may still warn while the process exits.
constinit WarningQueue warnings;

using Columns = std::vector<std::pair<std::string, std::vector<std::string>>>;

// A Writer that never waits with the GIL, not even when the garbage collector ends it.
class PythonWriter {
 public:
  explicit PythonWriter(Writer writer) : writer_(std::move(writer)) {}
  PythonWriter(PythonWriter&&) = delete;

  ~PythonWriter() {
    const nb::error_scope keeps_pending_exception;
    try {
      const ReleasedGil released;
      writer_.close();
    } catch (nb::python_error& error) {
      // A destructor cannot raise, so Ctrl-C is delivered again.
      if (error.matches(PyExc_KeyboardInterrupt)) {
        PyErr_SetInterrupt();
      } else {
        error.discard_as_unraisable("closing a tfeventd writer");
      }
    } catch (const std::exception& error) {
      warnings.push(error.what());
    }
  }

  // The whole of add_scalar() for plain arguments. On anything else, and whenever it might have to
  // wait, warn or raise, it logs nothing and leaves the call to Python's general path.
  bool try_scalar(nb::handle tag, nb::handle value, nb::handle step, nb::handle wall_time) {
    if (!warnings.empty() || !PyUnicode_Check(tag.ptr())) return false;
    const bool integer = PyLong_Check(value.ptr());
    if (!integer && !PyFloat_Check(value.ptr())) return false;
    if (!step.is_none() && !PyLong_Check(step.ptr())) return false;
    WallTime seconds;
    if (!wall_time.is_none()) {
      if (!PyFloat_Check(wall_time.ptr())) return false;
      seconds = PyFloat_AS_DOUBLE(wall_time.ptr());
      if (!std::isfinite(*seconds)) return false;
    }
    Py_ssize_t size = 0;
    const char* text = PyUnicode_AsUTF8AndSize(tag.ptr(), &size);
    const double number = integer ? PyLong_AsDouble(value.ptr()) : PyFloat_AS_DOUBLE(value.ptr());
    const int64_t whole = step.is_none() ? 0 : PyLong_AsLongLong(step.ptr());
    if (PyErr_Occurred() != nullptr) {
      PyErr_Clear();
      return false;
    }
    try {
      return writer_.try_scalar({text, static_cast<size_t>(size)}, number, whole, seconds);
    } catch (const Error&) {
      return false;
    }
  }

  void embedding(std::string_view tag, nb::handle vectors, int64_t step,
                 std::vector<std::string> labels, Columns columns, nb::handle images) {
    const Array matrix(vectors);
    const Array thumbnails(images);
    const ReleasedGil released;
    EmbeddingOptions options{.labels = std::move(labels),
                             .images = thumbnails.optional_view(),
                             .scale = PixelScale::kUnit};
    for (auto& [name, cells] : columns) options.columns.push_back({name, std::move(cells)});
    writer_.embedding(tag, matrix.view(), step, options);
  }

  Writer& writer() { return writer_; }

 private:
  Writer writer_;
};

void open(PythonWriter* self, const nb::bytes& target, bool is_run, const nb::bytes& socket,
          const nb::bytes& suffix, bool lazy, std::optional<int64_t> purge_step,
          std::optional<bool> drop, std::optional<int64_t> timeout_ms) {
  Options options{.socket = std::string(view_of(socket)),
                  .filename_suffix = std::string(view_of(suffix)),
                  .lazy = lazy,
                  .purge_step = purge_step,
                  .on_warning = [](std::string_view message) { warnings.push(message); },
                  .on_wait = ReleasedGil::check_signals};
  if (drop) options.when_full = *drop ? WhenFull::kDrop : WhenFull::kBlock;
  if (timeout_ms) options.timeout = std::chrono::milliseconds(*timeout_ms);
  const std::string_view name = view_of(target);
  const ReleasedGil released;
  new (self) PythonWriter(is_run ? Writer::for_run(name, std::move(options))
                                 : Writer::for_directory(name, std::move(options)));
}

// Binds a call of Writer that may wait.
template <class Result, class... Arguments>
auto waiting(Result (Writer::*call)(Arguments...)) {
  return [call](PythonWriter& self, Arguments... arguments) {
    const ReleasedGil released;
    return (self.writer().*call)(arguments...);
  };
}

// The same for one that takes a serialized message.
template <class... Arguments>
auto waiting_with_bytes(void (Writer::*call)(std::string_view, Arguments...)) {
  return [call](PythonWriter& self, const nb::bytes& message, Arguments... arguments) {
    const std::string_view bytes = view_of(message);
    const ReleasedGil released;
    (self.writer().*call)(bytes, arguments...);
  };
}

}  // namespace

void bind_writer(nb::module_& module) {
  const auto given = nb::arg();
  const auto or_none = nb::arg().none();
  nb::class_<PythonWriter>(module, "Writer")
      .def("__init__", open, given, given, given, given, given, or_none, or_none, or_none)
      .def("try_scalar", &PythonWriter::try_scalar, or_none, or_none, or_none, or_none)
      .def("scalar", waiting<void, std::string_view, double, int64_t, WallTime>(&Writer::scalar),
           given, given, given, or_none)
      .def("log", waiting<void, const Summary&, int64_t, WallTime>(&Writer::log), given, given,
           or_none)
      .def("summary", waiting_with_bytes(&Writer::summary), given, given, or_none)
      .def("event", waiting_with_bytes(&Writer::event))
      .def("graph", waiting_with_bytes<WallTime>(&Writer::graph), given, or_none)
      .def("embedding", &PythonWriter::embedding, given, given, given, given, given, or_none)
      .def("warn_once", waiting(&Writer::warn_once))
      .def("flush", waiting(&Writer::flush))
      .def("flush_unless_lagging", waiting(&Writer::flush_unless_lagging))
      .def("sync", waiting(&Writer::sync))
      .def("close", waiting(&Writer::close))
      .def("dropped", [](PythonWriter& self) { return self.writer().dropped(); });

  module.def("take_warnings", [] {
    nb::list messages;
    for (const auto& message : warnings.take()) messages.append(to_str(message));
    return messages;
  });
  module.def("print_warnings_from_now_on", [] { warnings.print_from_now_on(); });
}

}  // namespace tfeventd::python
