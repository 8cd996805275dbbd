// Takes requests apart. What is returned points into the argument. A malformed one throws Refused.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "server/refused.h"

namespace tfeventd::server {

// A Request, with its contents unread.
struct Envelope {
  uint32_t run = 0;
  uint32_t kind = 0;  // The number of its field; 0 if it has none that we know.
  std::string_view body;
};

Envelope open_envelope(std::string_view message);

struct SummaryRequest {
  std::string_view summary;
  int64_t step = 0;
  std::optional<double> wall_time;
};

SummaryRequest read_write_summary(std::string_view body);

// For a WriteSideFile that parse() has taken.
std::string_view side_file_data(std::string_view body);

Refused no_protobuf(const std::string& what);

// The generated code keeps each field that it does not know, at many times its size in the frame.
bool has_few_fields(std::string_view message);

template <typename Message>
Message parse(std::string_view bytes) {
  Message message;
  if (!has_few_fields(bytes) ||
      !message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) {
    throw no_protobuf(std::string(Message::descriptor()->name()));
  }
  return message;
}

}  // namespace tfeventd::server
