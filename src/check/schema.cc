#include "check/schema.h"

#include <google/protobuf/descriptor.h>

#include <map>
#include <sstream>

#include "tfeventd/events.pb.h"

namespace tfeventd::check {
namespace {

using google::protobuf::Descriptor;
using google::protobuf::FieldDescriptor;
using Rule = Schema::Rule;
using Known = std::map<std::string, Schema>;

// TensorBoard's Python loaders parse the MetaGraphDef in an event, and end if it is malformed. Each
// line is a message, with those of its fields whose contents can be: NUMBER:KIND. Messages of one
// shape share a line, and those that are not listed come from events.proto. A test compares this
// with TensorBoard's own descriptors.
constexpr std::string_view kMetaGraph = R"(
MetaGraph 1:MetaInfo 2:Graph 3:ThreeTexts 4:NamedCollection 5:NamedSignature 6:Asset 7:Objects
Opaque
Text 1:text
SecondText 2:text
TwoTexts 1:text 2:text
ThreeTexts 1:text 2:text 3:text
MetaInfo 1:text 2:Ops 3:Text 4:text 5:text 6:text 8:TwoTexts
Ops 1:Op
Op 1:text 2:Argument 3:Argument 4:AttributeSpec 5:text 6:text 8:SecondText 20:text
Argument 1:text 2:text 4:text 5:text 6:text 7:DtypeAndShape 17:FullType
FullType 2:FullType 3:text
AttributeSpec 1:text 2:text 3:Attribute 4:text 7:Attribute
Attribute 1:AttributeList 7:TensorShapeProto 8:TensorProto 9:text 10:Call
AttributeList 3:varints 4:fixed32s 5:varints 6:varints 7:TensorShapeProto 8:TensorProto 9:Call
Call 1:text 2:NamedAttribute
NamedAttribute 1:text 2:Attribute
Graph 1:Node 2:Library 4:Versions 5:DebugInfo
Node 1:text 2:text 3:text 4:text 5:NamedAttribute 6:TwoTexts 7:FullType
Versions 3:varints
Library 1:Function 2:TwoTexts 3:TwoTexts
Function 1:Op 3:Node 4:TwoTexts 5:NamedAttribute 6:TwoTexts 7:NumberedAttributes 8:Opaque
NumberedAttributes 2:Attributes
Attributes 1:NamedAttribute
DebugInfo 2:KeyedTrace 4:KeyedFrame 5:Opaque 6:KeyedTrace
KeyedTrace 2:Trace
Trace 1:Opaque 2:fixed64s
KeyedFrame 2:Opaque
NamedCollection 1:text 2:Collection
Collection 1:Text 2:Opaque 3:Integers 4:Floats 5:Anys
Integers 1:varints
Floats 1:fixed32s
Anys 1:Text
NamedSignature 1:text 2:Signature
Signature 1:NamedTensorInfo 2:NamedTensorInfo 3:text 4:NamedTensor
NamedTensor 1:text 2:TensorProto
NamedTensorInfo 1:text 2:TensorInfo
TensorInfo 1:text 3:TensorShapeProto 4:ThreeTexts 5:Composite
Composite 1:TypeSpec 2:TensorInfo
TypeSpec 2:Structure 3:text
Structure 1:Opaque 13:text 31:TensorShapeProto 33:TensorSpec 34:TypeSpec 35:BoundedSpec
Structure 51:Structures 52:Structures 53:Dict 54:NamedTuple 55:TensorProto 56:TensorProto
TensorSpec 1:text 2:TensorShapeProto
BoundedSpec 1:text 2:TensorShapeProto 4:TensorProto 5:TensorProto
Structures 1:Structure
Dict 1:NamedStructure
NamedTuple 1:text 2:NamedStructure
NamedStructure 1:text 2:Structure
Asset 1:TensorInfo 2:text
Objects 1:Object 2:NamedConcrete
Object 1:SecondText 3:SecondText 4:UserObject 5:Opaque 6:SavedFunction 7:Variable 8:BareFunction
Object 9:Text 10:Text 11:NamedOpaque 12:TwoTexts 13:text 14:Text 15:SecondText 16:text
UserObject 1:text 2:Versions 3:text
SavedFunction 1:text 2:FunctionSpec
BareFunction 1:text 2:text 4:FunctionSpec
FunctionSpec 1:Structure 5:Structure
Variable 2:TensorShapeProto 6:text 7:text 8:Variable
NamedOpaque 1:text 2:Opaque
NamedConcrete 1:text 2:Concrete
Concrete 2:varints 3:Structure 4:Structure
)";

Rule rule_for(const FieldDescriptor& field) {
  static const std::map<std::string, Rule, std::less<>> rules = {
      {"tfeventd.pb.Event.wall_time", Rule::kFinite},
      {"tfeventd.pb.Event.meta_graph_def", Rule::kMetaGraph},
      {"tfeventd.pb.Summary.value", Rule::kValue},
      {"tfeventd.pb.Summary.Value.tag", Rule::kTag},
      {"tfeventd.pb.SummaryMetadata.PluginData.plugin_name", Rule::kPlugin},
      {"tfeventd.pb.HistogramProto.bucket_limit", Rule::kLimit},
      {"tfeventd.pb.HistogramProto.bucket", Rule::kBucket},
      {"tfeventd.pb.TensorShapeProto.dim", Rule::kDimension},
      {"tfeventd.pb.TensorShapeProto.Dim.size", Rule::kDimensionSize}};
  const auto found = rules.find(field.full_name());
  return found == rules.end() ? Rule::kNone : found->second;
}

WireType wire_type_of(const FieldDescriptor& field) {
  switch (field.type()) {
    case FieldDescriptor::TYPE_DOUBLE:
      return kFixed64;
    case FieldDescriptor::TYPE_FLOAT:
      return kFixed32;
    case FieldDescriptor::TYPE_STRING:
    case FieldDescriptor::TYPE_BYTES:
    case FieldDescriptor::TYPE_MESSAGE:
      return kBytes;
    default:
      return kVarint;
  }
}

void add_field(Schema& schema, size_t number, Schema::Field field) {
  schema.fields.resize(std::max(schema.fields.size(), number + 1));
  schema.fields[number] = field;
}

const Schema& compile(const Descriptor* message, Known& known) {
  const auto [entry, is_new] = known.try_emplace(std::string(message->name()));
  Schema& schema = entry->second;
  for (int i = 0; is_new && i < message->field_count(); ++i) {
    const FieldDescriptor& field = *message->field(i);
    add_field(
        schema, static_cast<size_t>(field.number()),
        {field.name(), wire_type_of(field), field.is_packable(),
         field.type() == FieldDescriptor::TYPE_STRING,
         field.message_type() ? &compile(field.message_type(), known) : nullptr, rule_for(field)});
  }
  return schema;
}

Schema::Field field_of_kind(const std::string& kind, Known& known) {
  if (kind == "text") return {.type = kBytes, .utf8 = true};
  if (kind == "varints") return {.type = kVarint, .packable = true};
  if (kind == "fixed32s") return {.type = kFixed32, .packable = true};
  if (kind == "fixed64s") return {.type = kFixed64, .packable = true};
  return {.type = kBytes, .message = &known[kind]};
}

const Schema& compile_meta_graph(Known& known) {
  std::istringstream words{std::string(kMetaGraph)};
  words.exceptions(std::ios::badbit);
  Schema* schema = &known["MetaGraph"];
  for (std::string word; words >> word;) {
    if (const size_t colon = word.find(':'); colon != std::string::npos) {
      add_field(*schema, std::stoul(word), field_of_kind(word.substr(colon + 1), known));
    } else {
      schema = &known[word];
    }
  }
  return known["MetaGraph"];
}

struct Compiled {
  Known known;
  Schemas roots{compile(pb::Event::descriptor(), known), compile(pb::Summary::descriptor(), known),
                compile_meta_graph(known)};
};

}  // namespace

const Schemas& schemas() {
  static const Compiled compiled;
  return compiled.roots;
}

}  // namespace tfeventd::check
