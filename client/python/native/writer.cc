#include <sys/syscall.h>
#include <unistd.h>

#include "array.h"
#include "bindings.h"
#include "cause.h"
#include "gil.h"
#include "links.h"
#include "python_writer.h"

namespace tfeventd::python {

PythonWriter::~PythonWriter() {
  const nb::error_scope keeps_pending_exception;
  try {
    // The frames of a script that has exited are dropped before any exit handler runs.
    if (PyEval_GetFrame() == nullptr && ::syscall(SYS_gettid) == ::getpid()) client::note_exiting();
    settle();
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

void PythonWriter::suspect(Writer::Ending ending, std::string cause) {
  const nb::ft_lock_guard lock(mutex_);
  if (!is_suspected_.exchange(true)) suspicion_ = {ending, std::move(cause)};
}

void PythonWriter::settle() {
  if (!is_suspected_.exchange(false)) return;
  const auto [ending, cause] = [this] {
    const nb::ft_lock_guard lock(mutex_);
    return suspicion_;
  }();
  const ReleasedGil released;
  writer_.end(ending, cause);
}

namespace {

using Columns = std::vector<std::pair<std::string, std::vector<std::string>>>;

void embedding(PythonWriter& self, std::string_view tag, nb::handle vectors, std::string_view step,
               std::vector<std::string> labels, Columns columns, nb::handle images) {
  const Array matrix(vectors);
  const Array thumbnails(images);
  const ReleasedGil released;
  EmbeddingOptions options{.labels = std::move(labels),
                           .images = thumbnails.optional_view(),
                           .scale = PixelScale::kUnit};
  for (auto& [name, cells] : columns) options.columns.push_back({name, std::move(cells)});
  self.writer().named_embedding(tag, matrix.view(), step, options);
}

// `body` is a str, or dense memory. Either is read in place.
void split_summary(PythonWriter& self, const nb::bytes& head, nb::handle body, int64_t step,
                   WallTime wall_time) {
  const bool is_text = PyUnicode_Check(body.ptr());
  const Array memory(is_text ? nb::none() : body);
  const std::string_view first = view_of(head);
  const std::string_view rest = is_text ? nb::cast<std::string_view>(body) : memory.bytes();
  const ReleasedGil released;
  self.writer().split_summary(first, rest, step, wall_time);
}

void open(PythonWriter* self, const nb::bytes& target, bool is_run, const nb::bytes& socket,
          const nb::bytes& suffix, bool lazy, std::optional<int64_t> purge_step,
          std::optional<bool> drop, std::optional<int64_t> timeout_ms, bool new_file,
          const nb::bytes& parent) {
  Options options{.socket = std::string(view_of(socket)),
                  .filename_suffix = std::string(view_of(suffix)),
                  .lazy = lazy,
                  .purge_step = purge_step,
                  .on_warning = [](std::string_view message) { warnings.push(message); },
                  .on_wait = ReleasedGil::check_signals};
  if (drop) options.when_full = *drop ? WhenFull::kDrop : WhenFull::kBlock;
  if (timeout_ms) options.timeout = std::chrono::milliseconds(*timeout_ms);
  const std::string_view name = view_of(target);
  const std::string_view way_up = view_of(parent);
  const auto file = new_file ? Writer::File::kNew : Writer::File::kCurrent;
  const ReleasedGil released;
  new (self) PythonWriter(is_run ? Writer::for_run(name, std::move(options), way_up)
                                 : Writer::for_directory(name, std::move(options), file, way_up));
}

// Binds a call of Writer that may wait.
template <class Result, class... Arguments>
auto waiting(Result (Writer::*call)(Arguments...)) {
  return [call](PythonWriter& self, Arguments... arguments) {
    const ReleasedGil released;
    return (self.writer().*call)(arguments...);
  };
}

void event(PythonWriter& self, const nb::bytes& message) {
  const std::string_view bytes = view_of(message);
  const ReleasedGil released;
  self.writer().event(bytes);
}

void check_event_size(PythonWriter& self, uint64_t bytes) {
  const ReleasedGil released;
  self.writer().check_event_size(bytes);
}

}  // namespace

void bind_writer(nb::module_& module) {
  const auto given = nb::arg();
  const auto or_none = nb::arg().none();
  nb::class_<PythonWriter>(module, "Writer")
      .def("__init__", open, given, given, given, given, given, or_none, or_none, or_none, given,
           given)
      .def("scalar", waiting<void, std::string_view, double, int64_t, WallTime>(&Writer::scalar),
           given, given, given, or_none)
      .def("log", waiting<void, const Summary&, int64_t, WallTime>(&Writer::log), given, given,
           or_none)
      .def("split_summary", split_summary, given, given, given, or_none)
      .def("event", event)
      .def("check_event_size", check_event_size)
      .def("embedding", embedding, given, given, given, given, given, or_none)
      .def("warn_once", waiting(&Writer::warn_once))
      .def("flush", waiting(&Writer::flush))
      .def("flush_unless_lagging", waiting(&Writer::flush_unless_lagging))
      .def("flush_within_budget", waiting(&Writer::flush_within_budget))
      .def("sync", waiting(&Writer::sync))
      .def("end",
           [](PythonWriter& self, int ending, std::string_view cause) {
             const ReleasedGil released;
             self.writer().end(static_cast<Writer::Ending>(ending), cause);
           })
      .def("suspect",
           [](PythonWriter& self, int ending, std::string cause) {
             self.suspect(static_cast<Writer::Ending>(ending), std::move(cause));
           })
      .def("settle", &PythonWriter::settle)
      .def("close", waiting(&Writer::close))
      .def("close_unless_lagging", waiting(&Writer::close_unless_lagging))
      .def("dropped", [](PythonWriter& self) { return self.writer().dropped(); });

  module.def("note_exiting", client::note_exiting);
  module.def("without_secrets", [](const nb::bytes& text, const client::Variables& others) {
    return to_str(client::without_secrets(view_of(text), others));
  });
  module.def("take_warnings", [] {
    nb::list messages;
    for (const auto& message : warnings.take()) messages.append(to_str(message));
    return messages;
  });
  module.def("print_warnings_from_now_on", [] { warnings.print_from_now_on(); });
}

}  // namespace tfeventd::python
