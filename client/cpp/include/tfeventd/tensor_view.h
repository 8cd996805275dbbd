#pragma once

#include <tfeventd/error.h>

#include <complex>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <ranges>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace tfeventd {

enum class DType {
  kBool,
  kInt8,
  kInt16,
  kInt32,
  kInt64,
  kUint8,
  kUint16,
  kUint32,
  kUint64,
  kFloat16,
  kBFloat16,
  kFloat32,
  kFloat64,
  kComplex64,
  kComplex128,
  kString,  // Elements are std::string objects.
};

// NumPy's name for the type, such as "float32".
TFEVENTD_API std::string_view name_of(DType dtype);

// The bytes that one element takes in memory.
TFEVENTD_API size_t size_of(DType dtype);

// The two 16-bit floats, as their bits.
struct Float16 {
  uint16_t bits;
};
struct BFloat16 {
  uint16_t bits;
};

namespace detail {
template <class T, class... Types>
concept OneOf = (std::is_same_v<T, Types> || ...);
}

// What a view can hold. Plain char is left out, so that text is never taken for numbers.
template <class T>
concept Element = (std::is_integral_v<T> && sizeof(T) <= 8 && !std::is_same_v<T, char>) ||
                  detail::OneOf<T, Float16, BFloat16, float, double, std::complex<float>,
                                std::complex<double>, std::string>;

template <class R>
concept ElementRange = std::ranges::contiguous_range<R> && Element<std::ranges::range_value_t<R>>;

template <Element T>
constexpr DType dtype_of() {
  using enum DType;
  if (std::is_same_v<T, bool>) return kBool;
  if (std::is_same_v<T, Float16>) return kFloat16;
  if (std::is_same_v<T, BFloat16>) return kBFloat16;
  if (std::is_same_v<T, std::string>) return kString;
  if (std::is_floating_point_v<T>) return sizeof(T) == 4 ? kFloat32 : kFloat64;
  if (!std::is_integral_v<T>) return sizeof(T) == 8 ? kComplex64 : kComplex128;
  if (sizeof(T) == 1) return std::is_signed_v<T> ? kInt8 : kUint8;
  if (sizeof(T) == 2) return std::is_signed_v<T> ? kInt16 : kUint16;
  if (sizeof(T) == 4) return std::is_signed_v<T> ? kInt32 : kUint32;
  return std::is_signed_v<T> ? kInt64 : kUint64;
}

using Shape = std::vector<int64_t>;

// Someone else's array, of any type and layout. No call keeps a view after it has returned. A view
// is checked by the call that takes it, so that the error can name the tag.
class TensorView {
 public:
  // Any memory. Strides are in bytes and may be zero or negative; none means row-major.
  TensorView(const void* data, DType dtype, Shape shape, std::vector<int64_t> byte_strides = {})
      : data_(data), dtype_(dtype), shape_(std::move(shape)), strides_(std::move(byte_strides)) {}

  // Row-major elements at `data`.
  template <Element T>
  TensorView(const T* data, Shape shape) : TensorView(data, dtype_of<T>(), std::move(shape)) {}

  // A vector, array or span as row-major elements, which must be as many as the shape says.
  template <ElementRange R>
    requires(!std::is_array_v<R>)
  TensorView(const R& elements, Shape shape)
      : TensorView(std::ranges::data(elements), std::move(shape)) {
    available_ = std::ranges::ssize(elements);
  }

  // A vector, array or span, in one dimension.
  template <ElementRange R>
  TensorView(const R& elements)
      : TensorView(std::ranges::data(elements), {std::ranges::ssize(elements)}) {}

  // A list written in a call, such as {0.5, 0.9}.
  TensorView(std::initializer_list<double> elements)
      : TensorView(elements.begin(), DType::kFloat64, {std::ranges::ssize(elements)}) {}

  // One element, with no dimension.
  template <Element T>
  static TensorView of(const T& element) {
    return TensorView(&element, dtype_of<T>(), {});
  }

  const void* data() const { return data_; }
  DType dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }
  const std::vector<int64_t>& byte_strides() const { return strides_; }

  // How many elements the memory holds; -1 if only the caller knows.
  int64_t available() const { return available_; }

 private:
  const void* data_;
  DType dtype_;
  Shape shape_;
  std::vector<int64_t> strides_;
  int64_t available_ = -1;
};

}  // namespace tfeventd
