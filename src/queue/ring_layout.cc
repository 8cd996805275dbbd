#include "queue/ring_layout.h"

#include <algorithm>
#include <protozero/pbf_reader.hpp>
#include <vector>

#include "protocol/fields.h"
#include "protocol/frame.h"

namespace tfeventd::queue {
namespace {

// The run of the request that starts with `start` if it is an event or a summary, else 0.
uint32_t run_of_event(std::string_view start) {
  try {
    protozero::pbf_reader request(start.data(), start.size());
    if (!request.next() || request.tag() != protocol::request::kRun) return 0;
    if (request.wire_type() != protozero::pbf_wire_type::varint) return 0;
    const uint32_t run = request.get_uint32();
    if (!request.next()) return 0;
    return request.tag() == protocol::request::kEvent ||
                   request.tag() == protocol::request::kSummary
               ? run
               : 0;
  } catch (const protozero::exception&) {
    return 0;
  }
}

}  // namespace

std::map<uint32_t, uint64_t> unwritten_by_run(const StreamReader& read, const Note& note,
                                              uint64_t end) {
  constexpr uint64_t kStartBytes =
      protocol::kLengthBytes + 8;  // Enough for the handle and the next tag.
  std::vector<char> window;
  uint64_t window_at = note.position;
  uint64_t done = note.events_done;
  std::map<uint32_t, uint64_t> counts;
  for (uint64_t at = note.position; at + protocol::kLengthBytes <= end;) {
    if (std::min(at + kStartBytes, end) > window_at + window.size()) {
      window_at = at;
      window.resize(std::min(end - at, kSegmentBytes));
      read(at, window);
    }
    const auto start = std::string_view(window.data(), window.size()).substr(at - window_at);
    const uint64_t size = *protocol::frame_bytes(start);
    if (size == protocol::kLengthBytes)
      break;  // No client publishes an empty frame: the rest is garbage.
    const uint32_t owner =
        run_of_event(start.substr(protocol::kLengthBytes, size - protocol::kLengthBytes));
    bool written = at < note.batch_end && owner < note.run;
    if (at < note.batch_end && owner == note.run && done > 0) {
      --done;
      written = true;
    }
    if (owner != 0 && !written) ++counts[owner];
    at += size;
  }
  return counts;
}

uint64_t count_unwritten(const StreamReader& read, const Note& note, uint64_t end, uint32_t run) {
  uint64_t count = 0;
  for (const auto& [owner, events] : unwritten_by_run(read, note, end)) {
    if (run == 0 || owner == run) count += events;
  }
  return count;
}

}  // namespace tfeventd::queue
