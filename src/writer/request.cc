#include "writer/request.h"

#include "protocol/fields.h"

namespace tfeventd::writer {

Refused no_protobuf(std::string_view what) {
  return Refused("the frame is no protobuf " + std::string(what) +
                 ": see the protocol page of the manual");
}

Request read_request(Bytes message) {
  using namespace protocol::request;
  Request request;
  while (message.size() > 0) {
    const std::optional<Field> field = check::take_field(message);
    if (field && field->number > kWake) continue;
    if (!field || field->type != (field->number == kRun ? kVarint : kBytes)) {
      throw no_protobuf("Request");
    }
    if (field->number == kRun) {
      request.run = static_cast<uint32_t>(field->varint);
    } else if (std::exchange(request.kind, field->number) == 0) {
      request.body = field->contents;
    } else {
      throw Refused("the frame holds more than one request: send each in a frame of its own");
    }
  }
  return request;
}

std::array<Field, 7> read_fields(Bytes message, std::string_view name,
                                 std::initializer_list<WireType> types) {
  std::array<Field, 7> fields;
  while (message.size() > 0) {
    const std::optional<Field> field = check::take_field(message);
    if (field && field->number > types.size()) continue;
    if (!field || field->type != std::data(types)[field->number - 1]) throw no_protobuf(name);
    fields.at(field->number) = *field;
  }
  return fields;
}

void parse_into(google::protobuf::Message& message, const Bytes& body) {
  // The generated code keeps each field that it does not know, at many times its size in the frame.
  constexpr int kMostFields = 64;
  const std::string bytes = body.size() <= kLargestSmallMessage ? body.gather() : "";
  bool is_good = bytes.size() == body.size();
  Bytes rest(bytes);
  for (int fields = 1; is_good && rest.size() > 0; ++fields) {
    is_good = check::take_field(rest) && fields <= kMostFields;
  }
  // The descriptors take 0.3 MB, so only a mistake loads them.
  if (!is_good || !message.ParseFromString(bytes))
    throw no_protobuf(message.GetDescriptor()->name());
}

}  // namespace tfeventd::writer
