#include "writer/batch.h"

#include <cmath>
#include <protozero/pbf_writer.hpp>

#include "protocol/fields.h"
#include "writer/request.h"
#include "writer/streamed_record.h"

namespace tfeventd::writer {
namespace {

using protocol::kLengthBytes;

constexpr uint64_t kLowestEventLimit = 1024;  // Smaller events are spared a look at the rules.

// An event is `start`, which the daemon has made, and then `rest`.
struct Event {
  std::string start;
  Bytes rest;

  std::optional<std::string> problem(const check::EventCheck& rules, Bytes bytes) const {
    return start.empty() ? rules.event(bytes) : rules.summary(bytes);
  }
};

Refused would_break(const std::string& what, const std::string& problem) {
  return Refused(what + " would break TensorBoard and was not stored: " + problem);
}

Event event_in(const Request& request) {
  using namespace protocol::event;
  if (request.kind == protocol::request::kEvent) return {"", request.body};
  namespace asked = protocol::write_summary;
  const auto given = read_fields(request.body, "WriteSummary", {kBytes, kVarint, kFixed64});
  const std::chrono::duration<double> now = std::chrono::system_clock::now().time_since_epoch();
  Bytes time = given[asked::kWallTime].contents;
  const double wall_time = time.size() > 0 ? time.take_number<double>() : now.count();
  if (!std::isfinite(wall_time)) throw would_break("a summary", "its `wall_time` is not finite");
  Event event{"", given[asked::kSummary].contents};
  protozero::pbf_writer fields(event.start);
  fields.add_double(kWallTime, wall_time);
  if (const uint64_t step = given[asked::kStep].varint; step != 0) fields.add_uint64(kStep, step);
  protozero::add_varint_to_buffer(&event.start, kSummary << 3 | kBytes);
  protozero::add_varint_to_buffer(&event.start, event.rest.size());
  return event;
}

// Reads a varint of one or two bytes; 0 if it is longer.
uint32_t take_short_varint(const uint8_t*& at) {
  const uint32_t first = *at++;
  if (first < 0x80) return first;
  const uint32_t second = *at++;
  return second < 0x80 ? (first & 0x7f) | second << 7 : 0;
}

// The event of the message `08 handle 12 length event`, if it is a plain scalar; else empty.
std::string_view plain_scalar_in(std::string_view message, uint32_t handle) {
  constexpr size_t kLongestEnvelope = 6;
  if (message.size() < kLongestEnvelope) return {};
  const auto* const start = reinterpret_cast<const uint8_t*>(message.data());
  const uint8_t* at = start + 1;
  if (*start != 0x08 || take_short_varint(at) != handle || *at != 0x12) return {};
  ++at;
  const uint32_t length = take_short_varint(at);
  message.remove_prefix(static_cast<size_t>(at - start));
  return length == message.size() && check::is_plain_scalar(message) ? message : std::string_view();
}

// Makes one batch.
class Batcher {
 public:
  Batcher(Client& client, OpenRuns& runs, Frames& frames, bool replay)
      : client_(client), runs_(runs), frames_(frames), replay_(replay) {}

  Batch make(uint64_t end) && {
    while (!is_closed_) {
      take_plain_scalars();
      if (!frames_.next() && !(wants_more() && frames_.copy_more(end))) break;
      const Bytes message = *frames_.next();
      if (!take_frame(message)) break;
      frames_.pass(message);
    }

    batch_.start.batch_end = frames_.position();
    std::ranges::sort(batch_.writes, {}, [](const Write& write) { return write.run->handle; });
    uint64_t memory = 0;
    for (const Write& write : batch_.writes) memory += sizeof write + write.records.memory_bytes();
    batch_.grant.resize(memory);
    frames_.free_spent_buffer();
    return std::move(batch_);
  }

 private:
  // Nearly all frames are these, and for the same run as the one before.
  void take_plain_scalars() {
    if (latest_ == nullptr) return;
    store::Records& records = batch_.writes[latest_->write_index].records;
    const uint32_t handle = latest_->handle;
    std::string_view rest = frames_.copied();
    uint64_t count = 0;
    for (;; ++count) {
      const uint64_t size = protocol::frame_bytes(rest).value_or(UINT64_MAX);
      if (size > rest.size()) break;
      const auto event = plain_scalar_in({rest.data() + kLengthBytes, size - kLengthBytes}, handle);
      if (event.empty()) break;
      records.add(event);
      rest.remove_prefix(size);
    }
    frames_.pass(count, frames_.copied().size() - rest.size());
  }

  // A batch for very many runs takes all that is there, since each costs the opening of a file.
  bool wants_more() {
    const uint64_t bytes = frames_.position() - batch_.start.position;
    if (replay_ || batch_.writes.size() <= client_.shared.open_event_files) return false;
    batch_.grant.resize(2 * bytes);
    return bytes + Frames::kStretchBytes <= Batch::kMostBytes;
  }

  // False if the frame is not for this batch.
  bool take_frame(const Bytes& message) {
    using namespace protocol::request;
    Request request;
    try {
      std::exchange(request, read_request(message));  // With =, GCC lets a throw spoil `request`.
      if (request.kind == kEvent || request.kind == kSummary) return take_event(request);
      // Of the frames in a noted batch, only the last can be a command.
      const bool is_last = message.size() + kLengthBytes >= frames_.copied().size();
      return request.kind == kWake || (replay_ && !is_last);
    } catch (const Refused& refused) {
      if (replay_) return true;
      if (frames_.position() > batch_.start.position) return false;
      client_.outbox.send(reply_to(frames_.sequence() + 1, request.run, refused));
      return is_closed_ = true;
    }
  }

  bool take_event(const Request& request) {
    OpenRun& run = runs_.get(request.run);
    if (!may_join(run)) return false;
    Event event = event_in(request);
    if (const uint64_t size = event.start.size() + event.rest.size();
        !replay_ && size > kLowestEventLimit && size > client_.max_event_bytes()) {
      throw past_limit("an event has " + text::bytes_in_words(size),
                       text::bytes_in_words(client_.max_event_bytes()), "max_event_bytes");
    }
    const check::EventCheck rules{client_.shared.audio_tags,
                                  run.lease ? run.lease->path() : run.spelling, replay_};
    const bool in_memory = event.rest.in_memory();
    const std::string_view rest = in_memory ? event.rest.front() : "";
    if (!event.start.empty() || !check::is_plain_scalar(rest)) {
      if (const auto problem = event.problem(rules, event.rest)) {
        throw would_break(event.start.empty() ? "an event" : "a summary", *problem);
      }
    }

    const bool is_first = batch_.writes.empty();
    store::Records& records = write_for(run).records;
    std::optional<store::Records> whole;
    if (!in_memory) {
      whole = streamed_record(event.start, event.rest,
                              [=](Bytes bytes) { return !event.problem(rules, bytes); });
    } else if (is_first && event.start.empty()) {
      whole = frames_.frame_in_place(rest);
    }
    if (whole) {
      records = std::move(*whole);
      return is_closed_ = true;
    }
    records.add(event.start, rest);
    return true;
  }

  // Handles of one folder share a write, which keeps the order of a thread that uses both. A replay
  // can tell folders apart only by their spelling, so a batch ends where that would mislead it: at
  // two spellings of one folder, or at one for two folders, as `link/..` makes.
  bool may_join(OpenRun& run) {
    if (replay_ || run.batch_number == number_) return true;
    if (!run.lease && !run.refusal) {
      if (!batch_.writes.empty()) return false;
      try {
        run.take_lease();
      } catch (const Refused&) {  // NOLINT(bugprone-empty-catch): its write says so.
      }
    }
    const auto alike = writes_by_spelling_.find(run.spelling);
    if (alike == writes_by_spelling_.end()) return !folders_.contains(run.run());
    const OpenRun& first = *batch_.writes[alike->second].run;
    // A write that is refused tells one handle only.
    return run.is_proven && first.is_proven && first.run() == run.run();
  }

  Write& write_for(OpenRun& run) {
    if (run.batch_number != number_) {
      const auto [entry, is_new] =
          writes_by_spelling_.try_emplace(run.spelling, batch_.writes.size());
      if (is_new) batch_.writes.push_back({&run, frames_.sequence() + 1});
      if (is_new && run.lease) folders_.insert(run.run());
      run.batch_number = number_;
      run.write_index = entry->second;
      // Most batches are for one run, and then this spares growing step by step.
      if (is_new && runs_.count() == 1 && frames_.copied().size() <= Frames::kStretchBytes) {
        batch_.writes.back().records.grow(frames_.copied().size() * 5 / 4);
      }
    }
    latest_ = &run;
    return batch_.writes[run.write_index];
  }

  Client& client_;
  OpenRuns& runs_;
  Frames& frames_;
  const bool replay_;
  const uint64_t number_ = runs_.next_batch_number();
  Batch batch_{.start = {frames_.position(), frames_.sequence()},
               .grant = {client_.shared.budget, 0}};
  bool is_closed_ = false;
  std::unordered_map<std::string_view, size_t> writes_by_spelling_;
  std::unordered_set<const store::Run*> folders_;
  OpenRun* latest_ = nullptr;
};

}  // namespace

Batch check_and_frame(Client& client, OpenRuns& runs, Frames& frames, uint64_t end, bool replay) {
  return Batcher(client, runs, frames, replay).make(end);
}

}  // namespace tfeventd::writer
