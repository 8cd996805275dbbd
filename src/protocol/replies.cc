#include "protocol/replies.h"

#include <array>
#include <cerrno>
#include <protozero/pbf_reader.hpp>
#include <system_error>

namespace tfeventd::protocol {
namespace {

// A message's low-numbered fields, by number. No reply has any but integers and byte strings.
struct Fields {
  explicit Fields(std::string_view message) {
    protozero::pbf_reader reader(message.data(), message.size());
    while (reader.next()) {
      const uint32_t field = reader.tag();
      if (field < kCount && reader.wire_type() == protozero::pbf_wire_type::varint) {
        number[field] = reader.get_uint64();
      } else if (field < kCount &&
                 reader.wire_type() == protozero::pbf_wire_type::length_delimited) {
        const auto view = reader.get_view();
        bytes[field] = {view.data(), view.size()};
        last_bytes_field = field;
      } else {
        reader.skip();
      }
    }
  }

  static constexpr uint32_t kCount = 8;
  std::array<uint64_t, kCount> number{};
  std::array<std::string_view, kCount> bytes{};
  uint32_t last_bytes_field = 0;
};

}  // namespace

Reply decode_reply(std::string_view message) {
  enum : uint32_t { kSequence = 1, kRun, kDone, kRefusal, kWelcome, kNotice };
  try {
    const Fields outer(message);
    Reply reply{outer.number[kSequence], static_cast<uint32_t>(outer.number[kRun])};
    const Fields in(outer.bytes[outer.last_bytes_field]);
    switch (outer.last_bytes_field) {
      case kDone:
        reply.kind = Done{in.number[1]};
        break;
      case kRefusal:
        reply.kind = Refusal{static_cast<Refusal::Code>(in.number[1]), std::string(in.bytes[2]),
                             in.number[3] != 0};
        break;
      case kWelcome:
        reply.kind = Welcome{in.number[2], in.number[3], in.number[4], in.number[5] != 0,
                             std::string(in.bytes[6])};
        break;
      case kNotice:
        reply.kind = Notice{static_cast<Notice::Kind>(in.number[1]), std::string(in.bytes[2])};
        break;
      default:
        break;
    }
    return reply;
  } catch (const protozero::exception&) {
    throw std::system_error(EPROTO, std::generic_category(), "reply");
  }
}

}  // namespace tfeventd::protocol
