// All that a client can send on its socket, from there to a disk in memory, and the event check.
// The input's first byte says what the rest is.

#include <spdlog/spdlog.h>
#include <sys/socket.h>

#include <algorithm>

#include "check/event_check.h"
#include "protocol/frame.h"
#include "protocol/requests.h"
#include "record/record_reader.h"
#include "server/session.h"
#include "store/fault_disk.h"
#include "store/file_name.h"
#include "target.h"
#include "tfeventd/events.pb.h"

namespace tfeventd::fuzz {
namespace {

enum Mode : uint8_t {
  kConnection,  // All that a client sends.
  kFrames,      // What it sends after hello, with run 1 open.
  kLargeFrame,  // One request, padded so that it is streamed.
  kEvent,
  kModes
};

constexpr uint64_t kEventLimit = 40 << 10;

std::string preamble() {
  return protocol::hello_frame() +
         protocol::open_frame(1, protocol::open_message({.target = "run"}));
}

bool check_event(std::string_view event) {
  check::AudioTags audio_tags;
  const bool accepted = !check::EventCheck{audio_tags}.event(record::Bytes(event));
  require(accepted || !check::is_plain_scalar(event), "a plain scalar passes the whole check");
  require(!accepted || pb::Event().ParseFromArray(event.data(), static_cast<int>(event.size())),
          "an accepted event parses");
  return accepted;
}

void check_file(const std::filesystem::path& path, std::string_view bytes) {
  require(path.native().starts_with("/logs/") && std::ranges::count(path, "..") == 0 &&
              path.native().find('\0') == std::string::npos,
          "a name stays inside the log directory");
  if (!path.filename().native().starts_with(store::kEventFilePrefix)) return;
  record::RecordReader reader(record::memory_source(bytes));
  for (record::Item item; (item = reader.next()).kind != record::Item::Kind::kEnd;) {
    require(item.kind == record::Item::Kind::kRecord && item.payload.size() <= kEventLimit,
            "a record is whole and within the limit");
    require(check_event(item.payload), "only good events are stored");
  }
}

void check_replies(std::string_view replies) {
  while (!replies.empty()) {
    const uint64_t size = protocol::frame_bytes(replies).value_or(UINT64_MAX);
    pb::Reply reply;
    require(size <= replies.size() && reply.ParseFromString(std::string(replies.substr(
                                          protocol::kLengthBytes, size - protocol::kLengthBytes))),
            "a client can parse a reply");
    require(!reply.has_refusal() || !reply.refusal().message().empty(), "a refusal has a cause");
    replies.remove_prefix(size);
  }
}

void serve(std::string_view sent) {
  spdlog::set_level(spdlog::level::off);
  std::array<int, 2> ends{};
  require(::socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends.data()) == 0, "a socket");
  const os::Fd client(ends[0]);
  const os::Fd daemon(ends[1]);
  ::send(client.get(), sent.data(), sent.size(), 0);
  ::shutdown(client.get(), SHUT_WR);

  test::FaultDisk disk;
  // With no budget, a large frame is streamed.
  const Settings settings{.logdir = "/logs",
                          .max_event_bytes = kEventLimit,
                          .queue_bytes = 0,
                          .max_open_runs_per_user = 3};
  writer::Shared shared(settings, disk, 1);
  server::Supervisor supervisor;
  server::Sessions sessions{shared, server::KeptRings(supervisor)};
  const uid_t user = ::geteuid() + 1;  // The daemon's own may name any directory.
  std::string replies;
  {
    server::Session session(sessions, daemon.get(), {.uid = user}, [] {});
    for (bool finished = false; !finished; std::this_thread::yield()) {
      finished = session.step(true).finished;
      std::array<char, 4096> buffer{};
      for (ssize_t got = 0; (got = ::recv(client.get(), buffer.data(), buffer.size(), 0)) > 0;) {
        replies.append(buffer.data(), static_cast<size_t>(got));
      }
    }
  }
  require(sessions.user(user).account.open_runs == 0, "a client's runs end with it");
  require(shared.budget.used() == 0, "a client's memory ends with it");
  check_replies(replies);
  for (const auto& [path, bytes] : disk.contents()) check_file(path, bytes);
}

std::string padded(std::string_view request) {
  constexpr size_t kPadding = queue::Budget::kLeastBytes;
  static_assert(kPadding == 0x2 << 14);
  return std::string(request) + "\x7a\x80\x80\x02" + std::string(kPadding, 'x');
}

pb::Event rich_event() {
  pb::Event event;
  event.set_wall_time(1e9);
  pb::Summary& summary = *event.mutable_summary();
  auto& histogram = *summary.add_value()->mutable_histo();
  histogram.add_bucket(2);
  histogram.add_bucket_limit(1);
  auto& audio = *summary.add_value();
  audio.set_tag("pérte");
  audio.mutable_metadata()->mutable_plugin_data()->set_plugin_name("audio");
  audio.mutable_tensor()->add_string_val("RIFF");
  for (int i = 0; i < 2; ++i)
    audio.mutable_tensor()->mutable_tensor_shape()->add_dim()->set_size(1);
  summary.add_value()->mutable_image()->set_encoded_image_string("PNG");
  return event;
}

}  // namespace

std::vector<std::string> seeds() {
  std::string scalar(100, '\0');
  scalar.resize(protocol::encode_scalar(scalar.data(), 1, "loss", 0.5, 7, 1e9));
  const std::string event = rich_event().SerializeAsString();
  pb::Request summary;
  summary.set_run(1);
  summary.mutable_summary()->set_summary(rich_event().summary().SerializeAsString());
  summary.mutable_summary()->set_wall_time(1e9);
  const std::string event_frame =
      std::string(protocol::FrameHead::event(1, event.size()).bytes()) + event;

  std::vector<std::string> all{
      char{kEvent} + event, char{kEvent} + scalar.substr(8),
      char{kConnection} + preamble() + scalar,
      char{kConnection} + protocol::hello_frame() + protocol::attach_frame()};
  for (const std::string& frame :
       {scalar, event_frame, protocol::framed(summary.SerializeAsString()),
        protocol::flush_frame(1, true), protocol::close_frame(1),
        protocol::open_frame(3, protocol::open_message({false, "a/./b", ".x"})),
        protocol::side_file_head(1, {.path = "a/b.tsv", .data = "12", .last = true}) + "12"}) {
    all.push_back(std::string(1, kFrames).append(scalar).append(frame).append(scalar));
    all.push_back(char{kLargeFrame} + frame.substr(protocol::kLengthBytes));
  }
  return all;
}

void run(std::string_view input) {
  if (input.empty()) return;
  const auto mode = static_cast<Mode>(static_cast<uint8_t>(input[0]) % kModes);
  input.remove_prefix(1);
  if (mode == kEvent) {
    check_event(input);
  } else if (mode == kLargeFrame) {
    serve(preamble() + protocol::framed(padded(input)));
  } else {
    serve((mode == kFrames ? preamble() : "").append(input));
  }
}

}  // namespace tfeventd::fuzz
