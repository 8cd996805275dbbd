// Encodes a client's requests, as frames, without libprotobuf.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace tfeventd::protocol {

std::string hello_frame(uint64_t after_ring = 0);
std::string attach_frame();
std::string flush_frame(uint32_t run, bool sync, bool with_ended = false);
// `state` is an Ending's.
std::string ending_frame(uint32_t run, uint32_t state, std::string_view cause);
std::string close_frame(uint32_t run);

// Ready-made, since it is sent from calls that must not allocate.
inline constexpr std::string_view kWakeFrame{"\x02\0\0\0\x5a\0", 6};

struct OpenRequest {
  bool is_directory = false;
  std::string target;
  std::string suffix;
  bool lazy = false;
  std::optional<uint32_t> umask;
  bool new_file = false;
  bool marks_death = false;
  std::string parent{};
  std::string resolved{};
  std::string mount{};
  uint64_t opened_at = 0;
  bool marks_end = false;
};
std::string open_message(const OpenRequest& open);
std::string open_frame(uint32_t run, std::string_view open_message);

// The start of a frame whose last field's contents follow it, so that they are copied only once.
class FrameHead {
 public:
  // An Event follows.
  static FrameHead event(uint32_t run, size_t event_bytes);

  // The contents of one field of an Event follow, such as its summary.
  static FrameHead event_field(uint32_t run, double wall_time, int64_t step, uint32_t field,
                               size_t field_bytes);

  std::string_view bytes() const { return {bytes_.data(), size_}; }

  // The size of the Event in the frame.
  uint64_t event_bytes() const { return event_bytes_; }

 private:
  std::array<char, 64> bytes_;
  size_t size_ = 0;
  uint64_t event_bytes_ = 0;
};

struct SideFilePiece {
  std::string_view path;
  std::string_view data;
  uint64_t offset = 0;
  uint64_t transfer = 0;
  bool last = false;
  bool append_once = false;
};

// All of the frame but `piece.data`, which follows it.
std::string side_file_head(uint32_t run, const SideFilePiece& piece);

// A scalar's frame has at most this many bytes beside its tag.
inline constexpr size_t kScalarFrameOverhead = 64;

// Writes the frame of a scalar to `out` and returns its size.
size_t encode_scalar(char* out, uint32_t run, std::string_view tag, float value, int64_t step,
                     double wall_time);

}  // namespace tfeventd::protocol
