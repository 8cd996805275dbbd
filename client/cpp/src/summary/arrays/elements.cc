#include "summary/arrays/elements.h"

#include <bit>
#include <cstring>
#include <stdexcept>

#include "summary/arrays/isa.h"
#include "summary/schema.h"

namespace tfeventd {

std::string_view name_of(DType dtype) {
  return summary::schema::tensor::type_of(dtype).name;
}

size_t size_of(DType dtype) {
  return summary::schema::tensor::type_of(dtype).bytes;
}

}  // namespace tfeventd

namespace tfeventd::summary {
namespace {

// Any byte but 0 is true, which a C++ bool cannot be trusted with.
struct Truth {
  uint8_t byte;
};

template <class T>
T number(T element) {
  return element;
}

float number(Truth element) {
  return element.byte != 0 ? 1.0F : 0.0F;
}

float number(BFloat16 element) {
  return std::bit_cast<float>(uint32_t{element.bits} << 16);
}

// Without a branch or a subnormal operand, so that it vectorizes and works under flush-to-zero.
float number(Float16 element) {
  const int32_t magnitude = element.bits & 0x7fff;
  const int32_t rebias = magnitude >= 0x7c00 ? 255 - 31 : 127 - 15;
  const int32_t normal = (magnitude << 13) + (rebias << 23);
  const auto subnormal = std::bit_cast<int32_t>(static_cast<float>(magnitude) * 0x1p-24F);
  const auto bits = static_cast<uint32_t>(magnitude < 0x400 ? subnormal : normal);
  return std::bit_cast<float>(bits | (uint32_t{element.bits} & 0x8000U) << 16);
}

template <class From, class To>
void convert_at_stride(const char* first, int64_t stride, size_t count, To* __restrict out) {
  for (size_t i = 0; i < count; ++i) {
    From element{};
    std::memcpy(&element, first + static_cast<int64_t>(i) * stride, sizeof element);
    out[i] = static_cast<To>(number(element));
  }
}

// AVX2 converts no 64-bit integers, but nearly all of them fit in 32 bits. False if one does not.
template <class To>
bool convert_small(const char* first, size_t count, To* __restrict out) {
  uint64_t high_bits = 0;
  for (size_t i = 0; i < count; ++i) {
    uint64_t element = 0;
    std::memcpy(&element, first + i * sizeof element, sizeof element);
    high_bits |= element + (uint64_t{1} << 31);
    out[i] = static_cast<To>(static_cast<int32_t>(element));
  }
  return high_bits >> 32 == 0;
}

template <class From, class To>
std::span<const To> convert(Run run, To* out) {
  if (run.stride == sizeof(From)) {
    const auto small = [=] { return convert_small(run.first, run.count, out); };
    if (std::is_same_v<From, int64_t> && vectorized(small)) return {out, run.count};
    vectorized([=] { convert_at_stride<From>(run.first, sizeof(From), run.count, out); });
  } else {
    convert_at_stride<From>(run.first, run.stride, run.count, out);
  }
  return {out, run.count};
}

}  // namespace

bool fits_float(DType dtype) {
  return size_of(dtype) <= 2 || dtype == DType::kFloat32;
}

template <class T>
std::span<const T> load(DType dtype, Run run, T* space) {
  if (dtype == dtype_of<T>() && lies_as<T>(run)) {
    return {reinterpret_cast<const T*>(run.first), run.count};
  }
  switch (dtype) {
      // clang-format off
    case DType::kBool:     return convert<Truth>(run, space);
    case DType::kInt8:     return convert<int8_t>(run, space);
    case DType::kInt16:    return convert<int16_t>(run, space);
    case DType::kInt32:    return convert<int32_t>(run, space);
    case DType::kInt64:    return convert<int64_t>(run, space);
    case DType::kUint8:    return convert<uint8_t>(run, space);
    case DType::kUint16:   return convert<uint16_t>(run, space);
    case DType::kUint32:   return convert<uint32_t>(run, space);
    case DType::kUint64:   return convert<uint64_t>(run, space);
    case DType::kFloat16:  return convert<Float16>(run, space);
    case DType::kBFloat16: return convert<BFloat16>(run, space);
    case DType::kFloat32:  return convert<float>(run, space);
    case DType::kFloat64:  return convert<double>(run, space);
    default:               throw std::logic_error("elements are not real numbers");
      // clang-format on
  }
}

template std::span<const float> load(DType, Run, float*);
template std::span<const double> load(DType, Run, double*);

void gather(Run run, size_t bytes, char* out) {
  if (run.stride == static_cast<int64_t>(bytes)) {
    std::memcpy(out, run.first, run.count * bytes);
  } else if (bytes == 1) {
    for (size_t i = 0; i < run.count; ++i) out[i] = run.first[static_cast<int64_t>(i) * run.stride];
  } else {
    for (size_t i = 0; i < run.count; ++i) {
      std::memcpy(out + i * bytes, run.first + static_cast<int64_t>(i) * run.stride, bytes);
    }
  }
}

}  // namespace tfeventd::summary
