#include "server/event_check.h"

#include <google/protobuf/descriptor.h>

#include <cmath>
#include <cstring>
#include <map>
#include <vector>

#include "text/quote.h"
#include "text/utf8.h"
#include "tfeventd/events.pb.h"

namespace tfeventd::server {
namespace {

using google::protobuf::Descriptor;
using google::protobuf::FieldDescriptor;

enum WireType : uint32_t { kVarint = 0, kFixed64 = 1, kBytes = 2, kFixed32 = 5 };

// Fields that a loader needs more of than that they parse.
enum class Rule { kNone, kFinite, kEmbeddedMessage, kTag, kPlugin, kLimit, kBucket, kDimension };

struct Schema;
struct Field {
  const FieldDescriptor* descriptor = nullptr;  // Null for a number that the schema lacks.
  WireType type = kVarint;
  bool packable = false;
  bool utf8 = false;
  const Schema* message = nullptr;
  Rule rule = Rule::kNone;
};
struct Schema {
  std::vector<Field> fields;  // By number.
  bool is_value = false;
};

Rule rule_for(const FieldDescriptor& field) {
  static const std::map<std::string, Rule, std::less<>> rules = {
      {"tfeventd.pb.Event.wall_time", Rule::kFinite},
      {"tfeventd.pb.Event.meta_graph_def", Rule::kEmbeddedMessage},
      {"tfeventd.pb.Summary.Value.tag", Rule::kTag},
      {"tfeventd.pb.SummaryMetadata.PluginData.plugin_name", Rule::kPlugin},
      {"tfeventd.pb.HistogramProto.bucket_limit", Rule::kLimit},
      {"tfeventd.pb.HistogramProto.bucket", Rule::kBucket},
      {"tfeventd.pb.TensorShapeProto.dim", Rule::kDimension}};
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

const Schema& compile(const Descriptor* message, std::map<const Descriptor*, Schema>& known) {
  const auto [entry, is_new] = known.try_emplace(message);
  Schema& schema = entry->second;
  schema.is_value = message == pb::Summary::Value::descriptor();
  for (int i = 0; is_new && i < message->field_count(); ++i) {
    const FieldDescriptor& field = *message->field(i);
    const Schema* inner = field.message_type() ? &compile(field.message_type(), known) : nullptr;
    const auto number = static_cast<size_t>(field.number());
    schema.fields.resize(std::max(schema.fields.size(), number + 1));
    schema.fields[number] = {&field,
                             wire_type_of(field),
                             field.is_packable(),
                             field.type() == FieldDescriptor::TYPE_STRING,
                             inner,
                             rule_for(field)};
  }
  return schema;
}

template <typename Message>
const Schema& schema_of() {
  static std::map<const Descriptor*, Schema> known;
  static const Schema& schema = compile(Message::descriptor(), known);
  return schema;
}

// Keys and lengths may take 5 bytes at most in some parsers, and no number may pass 64 bits.
bool take_varint(std::string_view& bytes, uint64_t& value, size_t max_bytes = 10) {
  value = 0;
  for (size_t i = 0; i < std::min(bytes.size(), max_bytes); ++i) {
    const auto byte = static_cast<uint8_t>(bytes[i]);
    value |= uint64_t{byte & 0x7fU} << (7 * i);
    if (byte < 0x80) {
      bytes.remove_prefix(i + 1);
      return i < 9 || byte <= 1;
    }
  }
  return false;
}

bool take_field(std::string_view& bytes, uint64_t& key, uint64_t& number, std::string_view& data) {
  if (!take_varint(bytes, key, 5) || key >> 32 != 0 || key >> 3 == 0) return false;
  const uint64_t type = key & 7;
  if (type == kVarint) return take_varint(bytes, number);
  uint64_t size = type == kFixed64 ? 8 : 4;
  if (type == kBytes ? !take_varint(bytes, size, 5) : type != kFixed64 && type != kFixed32) {
    return false;
  }
  if (size > bytes.size()) return false;
  data = bytes.substr(0, size);
  bytes.remove_prefix(size);
  return true;
}

bool is_packed(std::string_view data, WireType type) {
  if (type != kVarint) return data.size() % (type == kFixed64 ? 8 : 4) == 0;
  uint64_t number = 0;
  while (!data.empty()) {
    if (!take_varint(data, number)) return false;
  }
  return true;
}

class Walk {
 public:
  std::optional<std::string> check(std::string_view bytes, const Schema& schema) {
    if (walk(bytes, schema, 0)) return std::nullopt;
    if (!value_.tag.empty()) problem_ += " (tag " + text::quote(value_.tag) + ")";
    return problem_;
  }

 private:
  struct Value {
    std::string_view tag;
    bool is_audio = false;
    uint64_t dimensions = 0;
    bool empty_inner_dimension = false;
  };

  bool fail(std::string problem) {
    problem_ = std::move(problem);
    return false;
  }
  bool fail(const Field& field, const char* problem) {
    return fail("its field `" + std::string(field.descriptor->name()) + "` " + problem);
  }

  bool walk(std::string_view bytes, const Schema& schema, int depth) {
    constexpr int kDeepest = 32;
    if (depth > kDeepest) return fail("its messages are nested too deeply");
    uint64_t limits = 0;
    uint64_t buckets = 0;
    while (!bytes.empty()) {
      uint64_t key = 0;
      uint64_t number = 0;
      std::string_view data;
      if (!take_field(bytes, key, number, data)) return fail("it does not parse as protobuf");
      if (key >> 3 >= schema.fields.size()) continue;
      const Field& field = schema.fields[key >> 3];
      if (field.descriptor == nullptr) continue;

      if ((key & 7) != field.type) {
        if ((key & 7) != kBytes || !field.packable) return fail(field, "has the wrong wire type");
        if (!is_packed(data, field.type)) return fail(field, "does not parse as protobuf");
      }
      if (field.utf8 && !text::is_utf8(data)) return fail(field, "is not UTF-8");
      if (field.message != nullptr && !walk(data, *field.message, depth + 1)) return false;
      if (field.rule == Rule::kLimit) limits += data.size() / sizeof(double);
      if (field.rule == Rule::kBucket) buckets += data.size() / sizeof(double);
      if (field.rule != Rule::kNone && !apply_rule(field, data, depth)) return false;
    }
    if (limits != buckets) {
      return fail("a histogram has " + std::to_string(buckets) + " buckets but " +
                  std::to_string(limits) + " limits");
    }
    if (schema.is_value) {
      if (value_.is_audio && value_.empty_inner_dimension) {
        return fail("an audio tensor has an inner dimension of size 0");
      }
      value_ = {};
    }
    return true;
  }

  bool apply_rule(const Field& field, std::string_view data, int depth) {
    switch (field.rule) {
      case Rule::kFinite: {
        double seconds = 0;
        std::memcpy(&seconds, data.data(), sizeof seconds);
        return std::isfinite(seconds) || fail(field, "is not finite");
      }
      case Rule::kEmbeddedMessage:
        return walk(data, Schema{}, depth + 1) || fail(field, "does not parse as protobuf");
      case Rule::kTag:
        value_.tag = data;
        return true;
      case Rule::kPlugin:
        value_.is_audio = data == "audio";
        return true;
      case Rule::kDimension: {
        uint64_t size = 0;
        for (uint64_t key = 0, number = 0; !data.empty();) {
          std::string_view unused;
          take_field(data, key, number, unused);
          if (key >> 3 == pb::TensorShapeProto::Dim::kSizeFieldNumber) size = number;
        }
        if (value_.dimensions++ > 0 && size == 0) value_.empty_inner_dimension = true;
        return true;
      }
      default:
        return true;
    }
  }

  Value value_;  // The Summary.Value that is being walked.
  std::string problem_;
};

}  // namespace

std::optional<std::string> check_event(std::string_view event) {
  return Walk().check(event, schema_of<pb::Event>());
}

std::optional<std::string> check_summary(std::string_view summary) {
  return Walk().check(summary, schema_of<pb::Summary>());
}

// 09 wall_time [10 step] 2a n+9 0a n+7 0a n tag 15 value
bool is_plain_scalar(std::string_view event) {
  constexpr size_t kShortest = 9 + 6 + 5;
  constexpr size_t kLongestTag = 127 - 9;
  if (event.size() < kShortest || event[0] != 0x09) return false;
  const auto* bytes = reinterpret_cast<const uint8_t*>(event.data());
  if ((bytes[8] & 0x7f) == 0x7f && bytes[7] >= 0xf0) return false;  // Not finite.
  size_t at = 9;
  if (bytes[at] == 0x10) {
    do {
      if (++at > 18) return false;
    } while (bytes[at] >= 0x80);
    ++at;
  }
  if (event.size() < at + 11) return false;
  const size_t tag = event.size() - at - 11;
  if (tag > kLongestTag || bytes[at] != 0x2a || bytes[at + 1] != tag + 9 || bytes[at + 2] != 0x0a ||
      bytes[at + 3] != tag + 7 || bytes[at + 4] != 0x0a || bytes[at + 5] != tag ||
      bytes[at + 6 + tag] != 0x15) {
    return false;
  }
  // The 8 bytes before the value end with the tag; those that precede a short tag are ASCII too.
  const size_t end = at + 6 + tag + 1;
  uint64_t seen = 0;
  std::memcpy(&seen, bytes + end - 8, sizeof seen);
  for (uint64_t word = 0; at + 8 < end; at += 8) {
    std::memcpy(&word, bytes + at, sizeof word);
    seen |= word;
  }
  return (seen & 0x8080808080808080) == 0;
}

}  // namespace tfeventd::server
