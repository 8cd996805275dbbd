// The parts of the module tfeventd._native, whose interface is in tfeventd/_native.pyi.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>
#include <tfeventd/summary.h>

#include <string_view>

namespace tfeventd::python {

namespace nb = nanobind;

void bind_index(nb::module_& module);
void bind_last_words(nb::module_& module);
void bind_messages(nb::module_& module);
void bind_palette(nb::module_& module);
void bind_reading(nb::module_& module);
void bind_short_cut(nb::module_& module);
void bind_summary(nb::module_& module);
void bind_upload(nb::module_& module);
void bind_writer(nb::module_& module);

Summary tensor_scalar(std::string_view tag, double value, bool double_precision);

inline std::string_view view_of(const nb::bytes& bytes) {
  return {bytes.c_str(), bytes.size()};
}

// Paths and foreign files may hold bytes that are not UTF-8.
inline nb::object to_str(std::string_view text) {
  PyObject* result =
      PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "backslashreplace");
  if (result == nullptr) throw nb::python_error();
  return nb::steal(result);
}

}  // namespace tfeventd::python
