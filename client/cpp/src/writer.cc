#include <fcntl.h>
#include <sys/stat.h>
#include <tfeventd/writer.h>

#include <array>
#include <cmath>
#include <ctime>
#include <limits>
#include <random>
#include <tuple>

#include "protocol/fields.h"
#include "reading/log_directory.h"
#include "text/quote.h"
#include "text/utf8.h"
#include "writer_state.h"

namespace tfeventd {
namespace {

using client::Link;

[[noreturn]] void invalid(const std::string& message) {
  throw Error(Error::Code::kInvalid, message);
}

double seconds_of(WallTime wall_time) {
  if (wall_time) {
    if (!std::isfinite(*wall_time)) invalid("a wall time is not finite: give seconds since 1970");
    return *wall_time;
  }
  timespec now{};
  ::clock_gettime(CLOCK_REALTIME, &now);
  return static_cast<double>(now.tv_sec) + static_cast<double>(now.tv_nsec) * 1e-9;
}

// umask() cannot read it without changing it, which other threads would see.
std::optional<uint32_t> process_umask() {
  const os::Fd status(::open("/proc/self/status", O_RDONLY | O_CLOEXEC));
  std::array<char, 256> text{};
  if (status && ::read(status.get(), text.data(), text.size() - 1) > 0) {
    const size_t at = std::string_view(text.data()).find("\nUmask:");
    if (at != std::string_view::npos) return std::strtoul(text.data() + at + 7, nullptr, 8);
  }
  const mode_t mask = ::umask(077);
  ::umask(mask);
  return mask;
}

void check_size(const Link& link, uint64_t event_bytes, const char* has = "an event has ") {
  if (event_bytes <= link.max_event_bytes()) return;
  invalid(has + text::bytes_in_words(event_bytes) + "; the limit is " +
          text::bytes_in_words(link.max_event_bytes()) +
          " (max_event_bytes in the daemon's config)");
}

bool publish_field(Link& link, client::Channel& channel, uint32_t field, std::string_view contents,
                   int64_t step, WallTime wall_time, Link::Urgency urgency = Link::Urgency::kEvent,
                   bool may_wait = true) {
  const auto head = protocol::FrameHead::event_field(channel.handle, seconds_of(wall_time), step,
                                                     field, contents.size());
  check_size(link, head.event_bytes());
  return link.publish(channel, head.bytes(), contents, urgency, may_wait);
}

bool publish_scalar(Link& link, client::Channel& channel, std::string_view tag, double value,
                    int64_t step, WallTime wall_time, bool may_wait) {
  static_assert(std::numeric_limits<float>::is_iec559, "too large a value must become infinite");
  constexpr size_t kUsualTagBytes = 900;  // Its event is within the lowest limit there can be.
  if (!text::is_utf8(tag)) invalid("tag " + text::quote(tag) + " is not UTF-8: convert it");
  const double seconds = seconds_of(wall_time);
  const auto narrow = static_cast<float>(value);
  if (tag.size() <= kUsualTagBytes &&
      link.publish_in_place(channel, tag, narrow, step, seconds, may_wait)) {
    return true;
  }

  // At the end of a segment, or of the backlog.
  std::array<char, kUsualTagBytes + protocol::kScalarFrameOverhead> usual;
  std::unique_ptr<char[]> large;
  if (tag.size() > kUsualTagBytes) {
    check_size(link, tag.size() + protocol::kScalarFrameOverhead);
    large = std::make_unique<char[]>(tag.size() + protocol::kScalarFrameOverhead);
  }
  char* frame = large ? large.get() : usual.data();
  const size_t size = protocol::encode_scalar(frame, channel.handle, tag, narrow, step, seconds);
  return link.publish(channel, {frame, size}, {}, Link::Urgency::kEvent, may_wait);
}

void publish_piece(Link& link, client::Channel& channel, const protocol::SideFilePiece& piece) {
  const std::string head = protocol::side_file_head(channel.handle, piece);
  check_size(link, piece.path.size() + piece.data.size());
  link.publish(channel, head, piece.data, Link::Urgency::kEssential);
}

uint64_t new_transfer() {
  std::random_device random;
  return uint64_t{random()} << 32 | random();
}

}  // namespace

Writer::Writer(std::unique_ptr<State> state) : state_(std::move(state)) {}
Writer::Writer(Writer&& other) noexcept = default;
Writer& Writer::operator=(Writer&& other) noexcept = default;

Writer::~Writer() {
  // exit() has come on top of one of our calls, whose locks closing would wait for. The events are
  // in the ring, and the daemon closes the run when the process is gone.
  if (client::CallMark::state() != client::CallMark::kClear) std::ignore = state_.release();
}

Writer::State& Writer::state() const {
  if (!state_) throw Error(Error::Code::kClosed, "the writer was moved from");
  return *state_;
}

Writer Writer::for_run(std::string_view name, Options options) {
  return for_run(name, std::move(options), "");
}

Writer Writer::for_run(std::string_view name, Options options, std::string_view parent) {
  return for_run(name, std::move(options), parent, End::kMarked);
}

Writer Writer::for_run(std::string_view name, Options options, std::string_view parent, End end) {
  protocol::OpenRequest open{false, std::string(name), std::move(options.filename_suffix),
                             options.lazy};
  open.marks_death = open.marks_end = end == End::kMarked;
  open.parent = parent;
  Writer writer(std::make_unique<State>(std::move(open), options));
  if (options.purge_step) writer.state_->purge(*options.purge_step);
  return writer;
}

Writer Writer::for_directory(const std::filesystem::path& directory, Options options) {
  return for_directory(directory, std::move(options), File::kCurrent);
}

Writer Writer::for_directory(const std::filesystem::path& directory, Options options, File file) {
  return for_directory(directory, std::move(options), file, "");
}

Writer Writer::for_directory(const std::filesystem::path& directory, Options options, File file,
                             std::string_view parent) {
  return for_directory(directory, std::move(options), file, parent, End::kMarked);
}

Writer Writer::for_directory(const std::filesystem::path& directory, Options options, File file,
                             std::string_view parent, End end) {
  const std::string& text = directory.native();
  if (text.empty()) invalid("the directory's name is empty: give a path such as \"runs/exp1\"");
  if (reading::is_url(text)) {
    invalid(text::quote(text) + " is a URL, and tfeventd writes only to file systems: give a path");
  }
  std::error_code failed;
  const std::string absolute = std::filesystem::absolute(directory, failed);
  if (failed) invalid("cannot find the working directory for " + text::quote(text));
  protocol::OpenRequest open{true,         absolute,        std::move(options.filename_suffix),
                             options.lazy, process_umask(), file == File::kNew};
  open.marks_death = open.marks_end = end == End::kMarked;
  open.parent = parent;
  Writer writer(std::make_unique<State>(std::move(open), options));
  if (options.purge_step) writer.state_->purge(*options.purge_step);
  return writer;
}

// TensorBoard ignores the first START that it sees of a run, which may be the first of these.
void Writer::State::purge(int64_t step) {
  constexpr std::string_view kStart = "\x08\x01";
  const Binding& to = binding();
  for (int i = 0; i < 2; ++i) {
    publish_field(*to.link, *to.channel, protocol::event::kSessionLog, kStart, step, {},
                  Link::Urgency::kEssential);
  }
}

void Writer::scalar(std::string_view tag, double value, int64_t step, WallTime wall_time) {
  const auto& to = state().binding();
  publish_scalar(*to.link, *to.channel, tag, value, step, wall_time, true);
}

bool Writer::try_scalar(std::string_view tag, double value, int64_t step, WallTime wall_time) {
  const auto* to = state().own_binding();
  return to != nullptr &&
         publish_scalar(*to->link, *to->channel, tag, value, step, wall_time, false);
}

void Writer::summary(std::string_view serialized_summary, int64_t step, WallTime wall_time) {
  const auto& to = state().binding();
  publish_field(*to.link, *to.channel, protocol::event::kSummary, serialized_summary, step,
                wall_time);
}

bool Writer::try_summary(std::string_view serialized_summary, int64_t step, WallTime wall_time) {
  const auto* to = state().own_binding();
  return to != nullptr &&
         publish_field(*to->link, *to->channel, protocol::event::kSummary, serialized_summary, step,
                       wall_time, Link::Urgency::kEvent, false);
}

void Writer::split_summary(std::string_view head, std::string_view body, int64_t step,
                           WallTime wall_time) {
  const auto& to = state().binding();
  const auto frame =
      protocol::FrameHead::event_field(to.channel->handle, seconds_of(wall_time), step,
                                       protocol::event::kSummary, head.size() + body.size());
  check_size(*to.link, frame.event_bytes());
  to.link->publish(*to.channel, std::string(frame.bytes()).append(head), body,
                   Link::Urgency::kEvent);
}

void Writer::check_event_size(uint64_t bytes) const {
  check_size(*state().binding().link, bytes, "an event has at least ");
}

void Writer::graph(std::string_view serialized_graph_def, WallTime wall_time) {
  const auto& to = state().binding();
  publish_field(*to.link, *to.channel, protocol::event::kGraphDef, serialized_graph_def, 0,
                wall_time);
}

void Writer::event(std::string_view serialized_event) {
  const auto& to = state().binding();
  check_size(*to.link, serialized_event.size());
  const auto head = protocol::FrameHead::event(to.channel->handle, serialized_event.size());
  to.link->publish(*to.channel, head.bytes(), serialized_event, Link::Urgency::kEvent);
}

void Writer::side_file(std::string_view path, const std::function<std::string_view()>& next_piece) {
  const auto& to = state().binding();
  // The daemon syncs each piece, so small ones are gathered.
  const size_t piece_bytes = std::min<uint64_t>(to.link->max_event_bytes() / 2, 4 << 20);
  protocol::SideFilePiece piece{.path = path, .transfer = new_transfer()};
  std::string gathered;
  const auto send = [&] {
    piece.data = gathered;
    publish_piece(*to.link, *to.channel, piece);
    piece.offset += gathered.size();
    gathered.clear();
  };
  for (std::string_view given = next_piece(); !given.empty(); given = next_piece()) {
    while (!given.empty()) {
      if (gathered.size() == piece_bytes) send();
      const std::string_view part = given.substr(0, piece_bytes - gathered.size());
      gathered += part;
      given.remove_prefix(part.size());
    }
  }
  piece.last = true;
  send();
}

void Writer::append_to_side_file(std::string_view path, std::string_view text) {
  const auto& to = state().binding();
  publish_piece(*to.link, *to.channel,
                {.path = path, .data = text, .transfer = new_transfer(), .append_once = true});
}

void Writer::flush() {
  const auto& to = state().binding();
  to.link->flush(*to.channel, Link::Wait::kFlush);
}

bool Writer::flush_unless_lagging() {
  const auto& to = state().binding();
  return to.link->flush(*to.channel, Link::Wait::kFlushUnlessLagging);
}

bool Writer::flush_within_budget() {
  const auto& to = state().binding();
  return to.link->flush(*to.channel, Link::Wait::kFlushWithinBudget);
}

void Writer::sync() {
  const auto& to = state().binding();
  to.link->flush(*to.channel, Link::Wait::kSync);
}

void Writer::end(Ending ending, std::string_view cause) {
  state().end(ending, cause);
}

void Writer::close() {
  if (state_) state_->close();
}

void Writer::close_unless_lagging() {
  if (state_) state_->close(false);
}

uint64_t Writer::dropped() const {
  return state().dropped();
}

void Writer::warn_once(std::string_view key, std::string_view message) {
  state().binding().channel->warn_once(key, message);
}

}  // namespace tfeventd
