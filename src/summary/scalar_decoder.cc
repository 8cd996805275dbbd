#include "summary/scalar_decoder.h"

#include <protozero/pbf_reader.hpp>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>

// The numbers of fields and types are those of proto/tfeventd/events.proto.

namespace tfeventd::summary {
namespace {

using protozero::pbf_reader;
using Wire = protozero::pbf_wire_type;

constexpr uint32_t field(uint32_t number, Wire wire = Wire::length_delimited) {
  return protozero::tag_and_type(number, wire);
}

pbf_reader fields_of(std::string_view message) {
  return {message.data(), message.size()};
}

std::string_view bytes_of(pbf_reader& reader) {
  const protozero::data_view view = reader.get_view();
  return {view.data(), view.size()};
}

template <typename T, typename Bits>
double widen(uint64_t bits) {
  return static_cast<double>(std::bit_cast<T>(static_cast<Bits>(bits)));
}

double widen_bfloat16(uint64_t bits) {
  return widen<float, uint32_t>(bits << 16);
}

double widen_float16(uint64_t bits) {
  const auto exponent = static_cast<int>((bits >> 10) & 31);
  const auto fraction = static_cast<double>(bits & 1023);
  const double size = exponent == 0   ? std::ldexp(fraction, -24)
                      : exponent < 31 ? std::ldexp(fraction + 1024, exponent - 25)
                      : fraction == 0 ? HUGE_VAL
                                      : std::nan("");
  return (bits & 0x8000) != 0 ? -size : size;
}

struct RealType {
  uint64_t dtype;
  size_t bytes;    // Of one element in tensor_content.
  uint32_t field;  // Holds the elements where tensor_content does not.
  Wire wire;
  double (*from_bits)(uint64_t);
};

constexpr std::array<RealType, 13> kRealTypes{{
    {1, 4, 5, Wire::fixed32, widen<float, uint32_t>},
    {2, 8, 6, Wire::fixed64, widen<double, uint64_t>},
    {3, 4, 7, Wire::varint, widen<int32_t, uint32_t>},
    {4, 1, 7, Wire::varint, widen<uint8_t, uint8_t>},
    {5, 2, 7, Wire::varint, widen<int16_t, uint16_t>},
    {6, 1, 7, Wire::varint, widen<int8_t, uint8_t>},
    {9, 8, 10, Wire::varint, widen<int64_t, uint64_t>},
    {10, 1, 11, Wire::varint, widen<uint8_t, uint8_t>},
    {14, 2, 13, Wire::varint, widen_bfloat16},
    {17, 2, 7, Wire::varint, widen<uint16_t, uint16_t>},
    {19, 2, 13, Wire::varint, widen_float16},
    {22, 4, 16, Wire::varint, widen<uint32_t, uint32_t>},
    {23, 8, 17, Wire::varint, widen<uint64_t, uint64_t>},
}};

uint64_t last_varint(std::string_view message, uint32_t number) {
  uint64_t value = 0;
  for (pbf_reader reader = fields_of(message); reader.next(number, Wire::varint);) {
    value = reader.get_uint64();
  }
  return value;
}

std::string_view last_bytes(std::string_view message, uint32_t number) {
  std::string_view value;
  for (pbf_reader reader = fields_of(message); reader.next(number, Wire::length_delimited);) {
    value = bytes_of(reader);
  }
  return value;
}

bool has_one_element(std::string_view shape) {
  for (pbf_reader dims = fields_of(shape); dims.next(2, Wire::length_delimited);) {
    if (last_varint(bytes_of(dims), 1) != 1) return false;
  }
  return true;
}

std::optional<uint64_t> fixed_bits(std::string_view bytes, const RealType& type) {
  if (bytes.size() != type.bytes) return std::nullopt;
  uint64_t bits = 0;
  std::memcpy(&bits, bytes.data(), bytes.size());
  return bits;
}

std::optional<uint64_t> packed_bits(std::string_view bytes, const RealType& type) {
  if (type.wire != Wire::varint) return fixed_bits(bytes, type);
  const char* at = bytes.data();
  const char* const end = at + bytes.size();
  if (at == end) return std::nullopt;
  const uint64_t bits = protozero::decode_varint(&at, end);
  return at == end ? std::optional(bits) : std::nullopt;
}

std::optional<uint64_t> only_element(std::string_view tensor, const RealType& type) {
  const std::string_view content = last_bytes(tensor, 4);
  if (!content.empty()) return fixed_bits(content, type);
  std::optional<uint64_t> bits;
  for (pbf_reader reader = fields_of(tensor); reader.next(type.field);) {
    if (bits) return std::nullopt;
    if (reader.wire_type() == Wire::length_delimited) {
      bits = packed_bits(bytes_of(reader), type);
    } else if (reader.wire_type() == type.wire) {
      bits = type.wire == Wire::varint    ? reader.get_uint64()
             : type.wire == Wire::fixed32 ? reader.get_fixed32()
                                          : reader.get_fixed64();
    }
    if (!bits) break;
  }
  return bits;
}

std::optional<double> tensor_number(std::string_view tensor) {
  const auto* type = std::ranges::find(kRealTypes, last_varint(tensor, 1), &RealType::dtype);
  if (type == kRealTypes.end() || !has_one_element(last_bytes(tensor, 2))) return std::nullopt;
  const std::optional<uint64_t> bits = only_element(tensor, *type);
  return bits ? std::optional(type->from_bits(*bits)) : std::nullopt;
}

bool declares_scalars(std::string_view metadata) {
  constexpr uint64_t kScalarClass = 1;  // Below it is only "unknown".
  return last_bytes(last_bytes(metadata, 1), 1) == "scalars" &&
         last_varint(metadata, 4) <= kScalarClass;
}

}  // namespace

const DecodedScalars* ScalarDecoder::decode(std::string_view serialized_event) {
  event_.wall_time = 0;
  event_.step = 0;
  event_.scalars.clear();
  try {
    for (pbf_reader event = fields_of(serialized_event); event.next();) {
      switch (event.tag_and_type()) {
        case field(1, Wire::fixed64):
          event_.wall_time = event.get_double();
          break;
        case field(2, Wire::varint):
          event_.step = event.get_int64();
          break;
        case field(5):
          for (pbf_reader values = event.get_message(); values.next(1, Wire::length_delimited);) {
            decode_value(bytes_of(values));
          }
          break;
        default:
          event.skip();
      }
    }
  } catch (const protozero::exception&) {
    return nullptr;
  }
  return &event_;
}

void ScalarDecoder::decode_value(std::string_view serialized_value) {
  enum class Form { kNone, kSimple, kTensor, kOther } form = Form::kNone;
  std::string_view tag, node_name, tensor, metadata;
  std::optional<double> number;
  for (pbf_reader value = fields_of(serialized_value); value.next();) {
    switch (value.tag_and_type()) {
      case field(1):
        tag = bytes_of(value);
        break;
      case field(2, Wire::fixed32):
        form = Form::kSimple;
        number = value.get_float();
        break;
      case field(4):
      case field(5):
      case field(6):
        form = Form::kOther;
        number.reset();
        value.skip();
        break;
      case field(7):
        node_name = bytes_of(value);
        break;
      case field(8):
        form = Form::kTensor;
        tensor = bytes_of(value);
        break;
      case field(9):
        metadata = bytes_of(value);
        break;
      default:
        value.skip();
    }
  }
  if (tag.empty()) tag = node_name;

  auto known = tags_.find(tag);
  if (known == tags_.end()) {
    const bool scalar =
        form == Form::kSimple || (form != Form::kOther && declares_scalars(metadata));
    known = tags_.emplace(tag, scalar ? std::optional(series_count_++) : std::nullopt).first;
  }
  if (!known->second || form == Form::kNone) return;
  if (form == Form::kTensor) number = tensor_number(tensor);
  event_.scalars.push_back({tag, *known->second, number});
}

}  // namespace tfeventd::summary
