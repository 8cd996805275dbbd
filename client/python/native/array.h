#pragma once

#include <nanobind/nanobind.h>
#include <tfeventd/tensor_view.h>

#include <optional>
#include <string_view>

namespace tfeventd::python {

// Holds on to the memory of an array that _values/arrays.py made, or to nothing for None. It is
// made and destroyed with the GIL; its view may be used without.
class Array {
 public:
  explicit Array(nanobind::handle array) {
    if (!array.is_none() && PyObject_GetBuffer(array.ptr(), &buffer_, PyBUF_RECORDS_RO) != 0) {
      throw nanobind::python_error();
    }
  }
  ~Array() { PyBuffer_Release(&buffer_); }
  Array(const Array&) = delete;
  Array& operator=(const Array&) = delete;

  std::optional<TensorView> optional_view() const {
    if (buffer_.obj == nullptr) return std::nullopt;
    return TensorView(buffer_.buf, dtype(), Shape(buffer_.shape, buffer_.shape + buffer_.ndim),
                      {buffer_.strides, buffer_.strides + buffer_.ndim});
  }

  TensorView view() const { return optional_view().value(); }

  // Only for dense memory.
  std::string_view bytes() const {
    return {static_cast<const char*>(buffer_.buf), static_cast<size_t>(buffer_.len)};
  }

 private:
  // From the notation of Python's struct module.
  DType dtype() const {
    using enum DType;
    const std::string_view format = buffer_.format;
    const auto size = buffer_.itemsize;
    const auto ends_in = [&](std::string_view codes) {
      return codes.find(format.back()) != std::string_view::npos;
    };
    if (format.ends_with(":bfloat16:}")) return kBFloat16;
    if (format.ends_with("Zf")) return kComplex64;
    if (format.ends_with("Zd")) return kComplex128;
    if (ends_in("?")) return kBool;
    if (ends_in("efd")) return size == 2 ? kFloat16 : size == 4 ? kFloat32 : kFloat64;
    if (ends_in("bhilq"))
      return size == 1 ? kInt8 : size == 2 ? kInt16 : size == 4 ? kInt32 : kInt64;
    if (ends_in("BHILQ")) {
      return size == 1 ? kUint8 : size == 2 ? kUint16 : size == 4 ? kUint32 : kUint64;
    }
    throw Error(Error::Code::kWrongType, "expected an array of numbers");
  }

  Py_buffer buffer_{};
};

}  // namespace tfeventd::python
