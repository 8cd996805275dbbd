// Decodes the daemon's replies without libprotobuf.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>

namespace tfeventd::protocol {

struct Done {
  uint64_t ring_sequence = 0;
};

struct Refusal {
  enum class Code { kInvalid, kLimit, kDenied, kBusy };
  Code code = Code::kInvalid;
  std::string message;
  bool fatal = false;
};

struct Welcome {
  uint64_t max_event_bytes = 0;
  uint64_t max_backlog_bytes = 0;
  uint64_t max_open_runs = 0;
  bool drop_when_full = false;
  std::string ring_folder{};
};

struct Notice {
  enum class Kind { kWarning, kHeld, kResumed };
  Kind kind = Kind::kWarning;
  std::string message;
};

struct Reply {
  uint64_t sequence = 0;
  uint32_t run = 0;
  std::variant<std::monostate, Done, Refusal, Welcome, Notice> kind;  // Empty for any other.
};

// Throws std::system_error (EPROTO) if `message` is no protobuf.
Reply decode_reply(std::string_view message);

}  // namespace tfeventd::protocol
