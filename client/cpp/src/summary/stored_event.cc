#include "summary/stored_event.h"

#include <protozero/pbf_reader.hpp>

#include <algorithm>
#include <bit>
#include <cstring>

#include "record/version_marks.h"
#include "summary/arrays/elements.h"
#include "summary/message.h"
#include "summary/schema.h"

namespace tfeventd::summary {
namespace {

using protozero::pbf_reader;
using schema::tensor::Type;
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

Wire element_wire(const Type& type) {
  if (!schema::tensor::is_fixed_width(type.list)) return Wire::varint;
  return type.bytes == sizeof(float) ? Wire::fixed32 : Wire::fixed64;
}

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
  for (pbf_reader dims = fields_of(shape);
       dims.next(schema::shape::kDim, Wire::length_delimited);) {
    if (last_varint(bytes_of(dims), schema::shape::kDimSize) != 1) return false;
  }
  return true;
}

std::optional<uint64_t> fixed_bits(std::string_view bytes, const Type& type) {
  if (bytes.size() != type.bytes) return std::nullopt;
  uint64_t bits = 0;
  std::memcpy(&bits, bytes.data(), bytes.size());
  return bits;
}

std::optional<uint64_t> packed_bits(std::string_view bytes, const Type& type) {
  if (element_wire(type) != Wire::varint) return fixed_bits(bytes, type);
  const char* at = bytes.data();
  const char* const end = at + bytes.size();
  if (at == end) return std::nullopt;
  const uint64_t bits = protozero::decode_varint(&at, end);
  return at == end ? std::optional(bits) : std::nullopt;
}

std::optional<uint64_t> only_element(std::string_view tensor, const Type& type) {
  const std::string_view content = last_bytes(tensor, schema::tensor::kContent);
  if (!content.empty()) return fixed_bits(content, type);
  std::optional<uint64_t> bits;
  for (pbf_reader reader = fields_of(tensor); reader.next(type.list);) {
    if (bits) return std::nullopt;
    if (reader.wire_type() == Wire::length_delimited) {
      bits = packed_bits(bytes_of(reader), type);
    } else if (reader.wire_type() == element_wire(type)) {
      bits = element_wire(type) == Wire::varint    ? reader.get_uint64()
             : element_wire(type) == Wire::fixed32 ? reader.get_fixed32()
                                                   : reader.get_fixed64();
    }
    if (!bits) break;
  }
  return bits;
}

std::optional<double> tensor_number(std::string_view tensor) {
  using schema::tensor::kTypes;
  const auto number = static_cast<int>(last_varint(tensor, schema::tensor::kDtype));
  const auto* type = std::ranges::find(kTypes, number, &Type::number);
  if (type == kTypes.end() || !is_real(type->dtype)) return std::nullopt;
  if (!has_one_element(last_bytes(tensor, schema::tensor::kShape))) return std::nullopt;
  const std::optional<uint64_t> bits = only_element(tensor, *type);
  if (!bits) return std::nullopt;
  // PyTorch lists a 16-bit float as the bits of the same number in float32.
  const bool widened = type->list == schema::tensor::kHalves && *bits > 0xffff;
  if (widened) return std::bit_cast<float>(static_cast<uint32_t>(*bits));
  // Little-endian, so an element of any width starts where its 64 bits do.
  alignas(double) char element[sizeof *bits];
  std::memcpy(element, &*bits, sizeof element);
  double space = 0;
  return load(type->dtype, {element, static_cast<int64_t>(type->bytes), 1}, &space)[0];
}

// Nearly every event is one simple value with a short tag, in the order in which protobuf writes
// it:
//
//   09 wall time | 10 step, unless it is 0 | 2a length | 0a length | 0a length tag | 15 value
bool decode_plain_scalar(std::string_view bytes, StoredEvent& event) {
  constexpr size_t kAroundTag = 11;
  if (bytes.size() <= 9 + kAroundTag || bytes[0] != 0x09) return false;
  const auto* const start = reinterpret_cast<const uint8_t*>(bytes.data());
  size_t at = 9;
  uint64_t step = 0;
  if (start[at] == 0x10) {
    for (int shift = 0;; shift += 7) {
      if (shift == 63) return false;
      step |= uint64_t{start[++at] & 0x7fU} << shift;
      if (start[at] < 0x80) break;
    }
    ++at;
  }
  const uint8_t* const summary = start + at;
  const size_t size = bytes.size() - at;
  if (size <= kAroundTag || size - 2 >= 0x80 || summary[0] != 0x2a || summary[1] != size - 2 ||
      summary[2] != 0x0a || summary[3] != size - 4 || summary[4] != 0x0a ||
      summary[5] != size - kAroundTag || summary[size - 5] != 0x15) {
    return false;
  }
  std::memcpy(&event.wall_time, start + 1, sizeof event.wall_time);
  event.step = static_cast<int64_t>(step);
  StoredValue& value = event.values.emplace_back();
  value.serialized = {bytes.data() + at + 4, size - 4};
  value.tag = {bytes.data() + at + 6, size - kAroundTag};
  value.form = StoredValue::Form::kSimple;
  std::memcpy(&value.simple, summary + size - sizeof value.simple, sizeof value.simple);
  return true;
}

[[noreturn]] void fail() {
  throw Malformed("it is no protobuf message");
}

}  // namespace

StoredValue::StoredValue(std::string_view bytes) : serialized(bytes) {
  std::string_view node_name;
  try {
    for (pbf_reader value = fields_of(bytes); value.next();) {
      switch (value.tag_and_type()) {
        case field(schema::value::kTag):
          tag = bytes_of(value);
          break;
        case field(schema::value::kNodeName):
          node_name = bytes_of(value);
          break;
        case field(schema::value::kMetadata):
          metadata = bytes_of(value);
          break;
        case field(schema::value::kSimpleValue, Wire::fixed32):
          form = Form::kSimple;
          simple = value.get_float();
          break;
        case field(schema::value::kSuperseded, Wire::varint):
          is_superseded = value.get_uint64() != 0;
          break;
        case field(schema::value::kTensor):
          form = Form::kTensor;
          tensor = bytes_of(value);
          break;
        case field(schema::value::kHisto):
          form = Form::kHistogram;
          value.skip();
          break;
        case field(schema::value::kImage):
          form = Form::kImage;
          value.skip();
          break;
        case field(schema::value::kAudio):
          form = Form::kAudio;
          value.skip();
          break;
        default:
          value.skip();
      }
    }
  } catch (const protozero::exception&) {
    fail();
  }
  if (tag.empty()) tag = node_name;
}

std::optional<double> StoredValue::number() const {
  if (form == Form::kSimple) return simple;
  try {
    return form == Form::kTensor ? tensor_number(tensor) : std::nullopt;
  } catch (const protozero::exception&) {
    fail();
  }
}

bool StoredValue::declares_scalars() const {
  constexpr schema::Field kDataClass = 4;
  constexpr uint64_t kScalarClass = 1;  // Below it is only "unknown".
  const Message fields(metadata.value_or(""));
  const Message plugin = fields.message(schema::metadata::kPluginData);
  return plugin.bytes(schema::plugin_data::kName) == schema::plugin::kScalars &&
         static_cast<uint64_t>(fields.integer(kDataClass)) <= kScalarClass;
}

Message StoredValue::plugin_content() const {
  return Message(metadata.value_or(""))
      .message(schema::metadata::kPluginData)
      .message(schema::plugin_data::kContent);
}

void StoredEvent::decode(std::string_view bytes) {
  wall_time = 0;
  step = 0;
  values.clear();
  session_log = {};
  run_metadata = {};
  file_version.reset();
  source_metadata.reset();
  if (decode_plain_scalar(bytes, *this)) return;
  try {
    for (pbf_reader event = fields_of(bytes); event.next();) {
      switch (event.tag_and_type()) {
        case field(schema::event::kWallTime, Wire::fixed64):
          wall_time = event.get_double();
          break;
        case field(schema::event::kStep, Wire::varint):
          step = event.get_int64();
          break;
        case field(schema::event::kSummary):
          for (pbf_reader summary = event.get_message();
               summary.next(schema::values::kValue, Wire::length_delimited);) {
            values.emplace_back(bytes_of(summary));
          }
          break;
        case field(schema::event::kGraphDef): {
          StoredValue& graph = values.emplace_back();
          graph.serialized = bytes_of(event);
          graph.tag = kGraphTag;
          graph.form = StoredValue::Form::kGraph;
          break;
        }
        case field(schema::event::kFileVersion):
          file_version = bytes_of(event);
          break;
        case field(record::version::kSourceMetadata):
          source_metadata = bytes_of(event);
          break;
        case field(schema::event::kRunMetadata):
          run_metadata = bytes_of(event);
          break;
        case field(schema::event::kSessionLog):
          session_log = bytes_of(event);
          break;
        default:
          event.skip();
      }
    }
  } catch (const protozero::exception&) {
    fail();
  }
}

}  // namespace tfeventd::summary
