#include "protocol/requests.h"

#include <bit>
#include <protozero/pbf_writer.hpp>

#include "protocol/fields.h"
#include "protocol/frame.h"

namespace tfeventd::protocol {
namespace {

constexpr size_t varint_bytes(uint64_t value) {
  return value < 0x80 ? 1 : (static_cast<size_t>(std::bit_width(value)) + 6) / 7;
}

constexpr size_t field_bytes(size_t contents) {
  return 1 + varint_bytes(contents) + contents;
}

// Writes fields straight to memory, with lengths known beforehand. protozero's writer goes back to
// fill them in, which costs a scalar several times as much.
class Cursor {
 public:
  explicit Cursor(char* frame) : frame_(frame), at_(frame + kLengthBytes) {}

  void number(uint32_t field, uint64_t value) {
    key(field, 0);
    varint(value);
  }
  void opening(uint32_t field, uint64_t contents) {
    key(field, 2);
    varint(contents);
  }
  template <typename Float>
  void real(uint32_t field, Float value) {
    key(field, sizeof value == 8 ? 1 : 5);
    raw(&value, sizeof value);
  }
  void raw(const void* bytes, size_t size) {
    if (size != 0) std::memcpy(at_, bytes, size);
    at_ += size;
  }

  // An Event up to the contents of `field`. Returns its whole size.
  uint64_t event(uint32_t run, double wall_time, int64_t step, uint32_t field, size_t contents) {
    const auto step_bits = static_cast<uint64_t>(step);
    const uint64_t size = 9 + (step == 0 ? 0 : 1 + varint_bytes(step_bits)) + field_bytes(contents);
    number(request::kRun, run);
    opening(request::kEvent, size);
    real(event::kWallTime, wall_time);
    if (step != 0) number(event::kStep, step_bits);
    opening(field, contents);
    return size;
  }

  // Sets the frame's length, with `following` bytes still to come. Returns how much is written.
  size_t finish(size_t following) {
    const auto size = static_cast<size_t>(at_ - frame_);
    const auto length = static_cast<uint32_t>(size - kLengthBytes + following);
    std::memcpy(frame_, &length, sizeof length);
    return size;
  }

 private:
  void key(uint32_t field, uint32_t type) { *at_++ = static_cast<char>(field << 3 | type); }
  void varint(uint64_t value) {
    for (; value >= 0x80; value >>= 7) *at_++ = static_cast<char>(value | 0x80);
    *at_++ = static_cast<char>(value);
  }

  char* frame_;
  char* at_;
};

std::string request_frame(uint32_t run, uint32_t kind, std::string_view message) {
  std::string bytes;
  protozero::pbf_writer request(bytes);
  if (run != 0) request.add_uint32(request::kRun, run);
  request.add_bytes(kind, message.data(), message.size());
  return framed(bytes);
}

std::string first_field(uint32_t value) {
  std::string bytes;
  if (value != 0) protozero::pbf_writer(bytes).add_uint32(1, value);
  return bytes;
}

}  // namespace

std::string hello_frame(uint64_t after_ring) {
  constexpr uint32_t kAfterRing = 2;
  std::string hello = first_field(kProtocolVersion);
  if (after_ring != 0) protozero::pbf_writer(hello).add_uint64(kAfterRing, after_ring);
  return request_frame(0, request::kHello, hello);
}

std::string attach_frame() {
  return request_frame(0, request::kAttach, "");
}

std::string flush_frame(uint32_t run, bool sync, bool with_ended) {
  constexpr uint32_t kWithEnded = 2;
  std::string flush = first_field(sync);
  if (with_ended) protozero::pbf_writer(flush).add_bool(kWithEnded, true);
  return request_frame(run, request::kFlush, flush);
}

std::string ending_frame(uint32_t run, uint32_t state, std::string_view cause) {
  enum : uint32_t { kState = 1, kCause, kEnding };
  std::string ending;
  protozero::pbf_writer fields(ending);
  fields.add_uint32(kState, state);
  fields.add_string(kCause, cause.data(), cause.size());
  std::string flush;
  protozero::pbf_writer(flush).add_message(kEnding, ending);
  return request_frame(run, request::kFlush, flush);
}

std::string close_frame(uint32_t run) {
  return request_frame(run, request::kClose, "");
}

std::string open_message(const OpenRequest& open) {
  enum : uint32_t { kName = 1, kDirectory, kSuffix, kLazy, kUmask, kNewFile, kMarksDeath, kParent };
  enum : uint32_t { kResolved = 10, kMount, kOpenedAt, kMarksEnd };
  std::string bytes;
  protozero::pbf_writer message(bytes);
  message.add_bytes(open.is_directory ? kDirectory : kName, open.target);
  if (!open.suffix.empty()) message.add_bytes(kSuffix, open.suffix);
  if (open.lazy) message.add_bool(kLazy, true);
  if (open.umask) message.add_uint32(kUmask, *open.umask);
  if (open.new_file) message.add_bool(kNewFile, true);
  if (open.marks_death) message.add_bool(kMarksDeath, true);
  if (!open.parent.empty()) message.add_bytes(kParent, open.parent);
  if (!open.resolved.empty()) message.add_bytes(kResolved, open.resolved);
  if (!open.mount.empty()) message.add_bytes(kMount, open.mount);
  if (open.opened_at != 0) message.add_uint64(kOpenedAt, open.opened_at);
  if (open.marks_end) message.add_bool(kMarksEnd, true);
  return bytes;
}

std::string open_frame(uint32_t run, std::string_view open_message) {
  return request_frame(run, request::kOpen, open_message);
}

FrameHead FrameHead::event(uint32_t run, size_t event_bytes) {
  FrameHead head;
  Cursor out(head.bytes_.data());
  out.number(request::kRun, run);
  out.opening(request::kEvent, event_bytes);
  head.size_ = out.finish(event_bytes);
  head.event_bytes_ = event_bytes;
  return head;
}

FrameHead FrameHead::event_field(uint32_t run, double wall_time, int64_t step, uint32_t field,
                                 size_t field_bytes) {
  FrameHead head;
  Cursor out(head.bytes_.data());
  head.event_bytes_ = out.event(run, wall_time, step, field, field_bytes);
  head.size_ = out.finish(field_bytes);
  return head;
}

std::string side_file_head(uint32_t run, const SideFilePiece& piece) {
  std::string fields;
  protozero::pbf_writer message(fields);
  message.add_bytes(side_file::kPath, piece.path.data(), piece.path.size());
  message.add_uint64(side_file::kOffset, piece.offset);
  message.add_bool(side_file::kLast, piece.last);
  message.add_bool(side_file::kAppendOnce, piece.append_once);
  message.add_uint64(side_file::kTransfer, piece.transfer);

  std::string head(fields.size() + 64, '\0');
  Cursor out(head.data());
  out.number(request::kRun, run);
  out.opening(request::kSideFile, fields.size() + field_bytes(piece.data.size()));
  out.raw(fields.data(), fields.size());
  out.opening(side_file::kData, piece.data.size());
  head.resize(out.finish(piece.data.size()));
  return head;
}

size_t encode_scalar(char* out, uint32_t run, std::string_view tag, float value, int64_t step,
                     double wall_time) {
  enum : uint32_t { kSummaryValue = 1, kTag = 1, kSimpleValue = 2 };
  const size_t value_bytes = field_bytes(tag.size()) + 1 + sizeof value;
  Cursor cursor(out);
  cursor.event(run, wall_time, step, event::kSummary, field_bytes(value_bytes));
  cursor.opening(kSummaryValue, value_bytes);
  cursor.opening(kTag, tag.size());
  cursor.raw(tag.data(), tag.size());
  cursor.real(kSimpleValue, value);
  return cursor.finish(0);
}

}  // namespace tfeventd::protocol
