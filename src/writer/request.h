// Takes requests apart. What is returned points into the argument. A malformed one throws Refused.
#pragma once

#include <array>

#include "check/fields.h"
#include "writer/refused.h"

namespace tfeventd::writer {

using check::Field;
using check::WireType;
using record::Bytes;
using enum WireType;

// The most of a request that is copied in order to read it.
constexpr uint64_t kLargestSmallMessage = 256 << 10;

Refused no_protobuf(std::string_view what);

// A Request, with its contents unread.
struct Request {
  uint32_t run = 0;
  uint32_t kind = 0;  // The number of its field; 0 if it has none that we know.
  Bytes body;
};

Request read_request(Bytes message);

// For a message that may be large. `types` are those of its fields from 1 on, and the result has
// the last of each under its number.
std::array<Field, 7> read_fields(Bytes message, std::string_view name,
                                 std::initializer_list<WireType> types);

// For the small messages.
void parse_into(google::protobuf::Message& message, const Bytes& body);

template <typename Message>
Message parse(const Bytes& body) {
  Message message;
  parse_into(message, body);
  return message;
}

}  // namespace tfeventd::writer
