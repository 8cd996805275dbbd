// Keeps out what would stop one of TensorBoard's loaders. The checks walk the bytes by the schema
// in events.proto and build no message, since a parse can take many times an event's size. They are
// stricter than protobuf's C++ parser where TensorBoard's Rust loader is: a known field of the
// wrong wire type is an error.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace tfeventd::server {

// These say what is wrong, or nothing.
std::optional<std::string> check_event(std::string_view event);
std::optional<std::string> check_summary(std::string_view summary);

// Recognises the usual event with one scalar and a short ASCII tag. Whatever it accepts,
// check_event() accepts too.
bool is_plain_scalar(std::string_view event);

}  // namespace tfeventd::server
