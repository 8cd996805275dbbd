// The messages that the originals write and the library's builders have no form for.
#include <protozero/pbf_writer.hpp>
#include <protozero/varint.hpp>

#include "bindings.h"
#include "summary/builder.h"

namespace tfeventd::python {
namespace {

namespace schema = summary::schema;
using protozero::pbf_writer;
using summary::add_bytes;

nb::bytes to_bytes(std::string_view bytes) {
  return nb::bytes(bytes.data(), bytes.size());
}

std::string message(const auto& write) {
  std::string bytes;
  pbf_writer out(bytes);
  write(out);
  return bytes;
}

// A field that holds `head`, and then `more` bytes that are still to come.
std::string begun_field(schema::Field field, std::string_view head, size_t more = 0) {
  constexpr auto kWireType = static_cast<uint32_t>(protozero::pbf_wire_type::length_delimited);
  std::string bytes;
  protozero::add_varint_to_buffer(&bytes, (field << 3U) | kWireType);
  protozero::add_varint_to_buffer(&bytes, head.size() + more);
  return bytes.append(head);
}

nb::bytes stamp(double wall_time, int64_t step) {
  return to_bytes(message([&](pbf_writer& event) {
    if (wall_time != 0) event.add_double(schema::event::kWallTime, wall_time);
    if (step != 0) event.add_int64(schema::event::kStep, step);
  }));
}

template <schema::Field kField>
nb::bytes event_with(const nb::bytes& contents) {
  return to_bytes(begun_field(kField, view_of(contents)));
}

nb::bytes run_metadata_event(std::string_view tag, const nb::bytes& metadata) {
  constexpr schema::Field kMetadata = 2;  // TaggedRunMetadata
  return to_bytes(begun_field(
      schema::event::kRunMetadata,
      begun_field(schema::run_metadata::kTag, tag) + begun_field(kMetadata, view_of(metadata))));
}

nb::bytes start_event() {
  return to_bytes(message([&](pbf_writer& event) {
    pbf_writer log(event, schema::event::kSessionLog);
    log.add_enum(schema::session_log::kStatus, schema::session_log::kStart);
  }));
}

// As Writer::scalar() logs it, which unlike Summary::scalar() takes an empty tag.
nb::bytes scalar_summary(std::string_view tag, double number) {
  return to_bytes(message([&](pbf_writer& values) {
    pbf_writer value(values, schema::values::kValue);
    add_bytes(value, schema::value::kTag, tag);
    value.add_float(schema::value::kSimpleValue, static_cast<float>(number));
  }));
}

std::string metadata_of(std::string_view plugin, std::string_view description = {}) {
  return begun_field(schema::metadata::kPluginData,
                     begun_field(schema::plugin_data::kName, plugin)) +
         (description.empty() ? "" : begun_field(schema::metadata::kDescription, description));
}

// A Summary of one tensor whose last fields are `elements`, but for `more` bytes of those.
nb::bytes head_of(std::string_view tag, std::string_view metadata, int type, const Shape& shape,
                  std::string_view elements, size_t more) {
  std::string tensor = message([&](pbf_writer& out) {
    out.add_enum(schema::tensor::kDtype, type);
    out.add_message(schema::tensor::kShape, summary::encode_shape(shape));
  });
  std::string value = begun_field(schema::value::kTag, tag);
  if (!metadata.empty()) value += begun_field(schema::value::kMetadata, metadata);
  value += begun_field(schema::value::kTensor, tensor.append(elements), more);
  return to_bytes(begun_field(schema::values::kValue, value, more));
}

nb::bytes listed_head(std::string_view tag, std::string_view plugin, DType dtype,
                      const Shape& shape, size_t size) {
  const schema::tensor::Type& type = schema::tensor::type_of(dtype);
  return head_of(tag, metadata_of(plugin), type.number, shape, begun_field(type.list, "", size),
                 size);
}

nb::bytes text_head(std::string_view tag, size_t size) {
  return listed_head(tag, schema::plugin::kText, DType::kString, {1}, size);
}

nb::bytes floats_head(std::string_view tag, bool doubles, const Shape& shape, size_t size) {
  return listed_head(tag, schema::plugin::kTensor, doubles ? DType::kFloat64 : DType::kFloat32,
                     shape, size);
}

nb::bytes content_head(std::string_view tag, const nb::bytes& metadata, int type,
                       const Shape& shape, size_t size) {
  return head_of(tag, view_of(metadata), type, shape,
                 begun_field(schema::tensor::kContent, "", size), size);
}

nb::bytes scalar_head(std::string_view tag, std::string_view description) {
  return content_head(tag, to_bytes(metadata_of(schema::plugin::kScalars, description)),
                      schema::tensor::type_of(DType::kFloat32).number, {}, sizeof(float));
}

nb::bytes strings_summary(std::string_view tag, const nb::bytes& metadata, const Shape& shape,
                          const std::vector<nb::bytes>& strings) {
  const std::string elements = message([&](pbf_writer& tensor) {
    for (const nb::bytes& item : strings) {
      add_bytes(tensor, schema::tensor::kStrings, view_of(item));
    }
  });
  return head_of(tag, view_of(metadata), schema::tensor::type_of(DType::kString).number, shape,
                 elements, 0);
}

// Text, the number of a DataType, or a shape.
using Attribute = std::variant<std::string, int, Shape>;
using NodeTuple = std::tuple<std::string, std::string, std::vector<std::string>,
                             std::vector<std::pair<std::string, Attribute>>>;

void write_attribute(pbf_writer value, const Attribute& attribute) {
  constexpr schema::Field kText = 2, kType = 6, kShape = 7;  // AttrValue
  if (const auto* words = std::get_if<std::string>(&attribute)) {
    add_bytes(value, kText, *words);
  } else if (const auto* type = std::get_if<int>(&attribute)) {
    value.add_enum(kType, *type);
  } else {
    value.add_message(kShape, summary::encode_shape(std::get<Shape>(attribute)));
  }
}

// Graph would refuse these: the originals repeat names, and name inputs that are no node.
nb::bytes graph_def(const std::vector<NodeTuple>& nodes) {
  constexpr schema::Field kNode = 1, kVersions = 4, kProducer = 1;    // GraphDef, VersionDef
  constexpr schema::Field kName = 1, kOp = 2, kInput = 3, kAttr = 5;  // NodeDef
  constexpr schema::Field kKey = 1, kValue = 2;                       // Its map
  constexpr int kProducerVersion = 22;
  return to_bytes(message([&](pbf_writer& graph) {
    for (const auto& [name, op, inputs, attributes] : nodes) {
      pbf_writer node(graph, kNode);
      add_bytes(node, kName, name);
      add_bytes(node, kOp, op);
      for (const std::string& input : inputs) add_bytes(node, kInput, input);
      for (const auto& [key, attribute] : attributes) {
        pbf_writer entry(node, kAttr);
        add_bytes(entry, kKey, key);
        write_attribute({entry, kValue}, attribute);
      }
    }
    pbf_writer(graph, kVersions).add_int32(kProducer, kProducerVersion);
  }));
}

}  // namespace

void bind_messages(nb::module_& module) {
  module.def("stamp", stamp)
      .def("summary_event", event_with<schema::event::kSummary>)
      .def("graph_event", event_with<schema::event::kGraphDef>)
      .def("version_event", event_with<schema::event::kFileVersion>)
      .def("run_metadata_event", run_metadata_event)
      .def("start_event", start_event)
      .def("scalar_summary", scalar_summary)
      .def("strings_summary", strings_summary)
      .def("text_head", text_head)
      .def("floats_head", floats_head)
      .def("content_head", content_head)
      .def("scalar_head", scalar_head)
      .def("graph_def", graph_def);
}

}  // namespace tfeventd::python
