// Reads elements of any number type, at any stride and alignment.
#pragma once

#include <tfeventd/tensor_view.h>

#include <cstddef>
#include <cstdint>
#include <span>

namespace tfeventd::summary {

// Equally spaced elements.
struct Run {
  const char* first = nullptr;
  int64_t stride = 0;  // In bytes.
  size_t count = 0;
};

// Whether the run is laid out as an array of T is.
template <class T>
bool lies_as(Run run) {
  return run.stride == sizeof(T) && reinterpret_cast<uintptr_t>(run.first) % alignof(T) == 0;
}

// Bool, an integer or a float.
constexpr bool is_real(DType dtype) {
  return dtype <= DType::kFloat64;
}

// Whether a float32 holds every value of the type exactly.
bool fits_float(DType dtype);

// Converts real elements to T, which is float or double. The result is the run itself where that
// is possible, and else in `space`, which must have room for it.
template <class T>
std::span<const T> load(DType dtype, Run run, T* space);

// Puts elements of `bytes` each side by side.
void gather(Run run, size_t bytes, char* out);

}  // namespace tfeventd::summary
