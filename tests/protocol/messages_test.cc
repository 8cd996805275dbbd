// The hand-written encoders and the reply decoder, against the generated code.

#include <gtest/gtest.h>

#include <system_error>

#include "protocol/fields.h"
#include "protocol/frame.h"
#include "protocol/replies.h"
#include "protocol/requests.h"
#include "tfeventd/events.pb.h"
#include "tfeventd/protocol.pb.h"

namespace tfeventd::protocol {
namespace {

std::string frame_of(uint32_t run, const std::function<void(pb::Request&)>& fill) {
  pb::Request request;
  request.set_run(run);
  fill(request);
  return framed(request.SerializeAsString());
}

Reply decoded(const pb::Reply& reply) {
  return decode_reply(reply.SerializeAsString());
}

TEST(Requests, EventsHaveTheGeneratedCodesBytesAtEveryLengthOfVarint) {
  std::vector<size_t> tag_sizes{16'360, 16'370, 16'384};
  for (size_t size = 1; size < 140; ++size) tag_sizes.push_back(size);
  for (const uint32_t run : {1U, 127U, 128U, 16'384U, UINT32_MAX}) {
    for (const int64_t step : {0L, 1L, 127L, 128L, 1L << 35, INT64_MAX, -1L, INT64_MIN}) {
      for (const size_t tag_size : tag_sizes) {
        const std::string tag(tag_size, 't');
        pb::Event event;
        event.set_wall_time(1.5e9);
        event.set_step(step);
        event.mutable_summary()->add_value()->set_tag(tag);
        event.mutable_summary()->mutable_value(0)->set_simple_value(-2.5);
        const std::string bytes = event.SerializeAsString();
        const std::string expected = frame_of(run, [&](auto& r) { r.set_event(bytes); });

        std::vector<char> scalar(tag.size() + kScalarFrameOverhead);
        const size_t size = encode_scalar(scalar.data(), run, tag, -2.5, step, 1.5e9);
        ASSERT_LE(size, scalar.size());
        ASSERT_EQ(std::string(scalar.data(), size), expected);

        const std::string summary = event.summary().SerializeAsString();
        const auto head = FrameHead::event_field(run, 1.5e9, step, event::kSummary, summary.size());
        ASSERT_EQ(std::string(head.bytes()) + summary, expected);
        ASSERT_EQ(head.event_bytes(), bytes.size());
        ASSERT_EQ(std::string(FrameHead::event(run, bytes.size()).bytes()) + bytes, expected);
      }
    }
  }
}

TEST(Requests, CommandsHaveTheGeneratedCodesBytes) {
  EXPECT_EQ(hello_frame(), frame_of(0, [](auto& r) { r.mutable_hello()->set_version(1); }));
  EXPECT_EQ(attach_frame(), frame_of(0, [](auto& r) { r.mutable_attach(); }));
  EXPECT_EQ(kWakeFrame, frame_of(0, [](auto& r) { r.mutable_wake(); }));
  EXPECT_EQ(close_frame(300), frame_of(300, [](auto& r) { r.mutable_close(); }));
  for (const bool sync : {false, true}) {
    EXPECT_EQ(flush_frame(7, sync),
              frame_of(7, [&](auto& r) { r.mutable_flush()->set_sync(sync); }));
  }
  EXPECT_EQ(open_frame(2, open_message({.target = "exp"})),
            frame_of(2, [](auto& r) { r.mutable_open()->set_name("exp"); }));
  EXPECT_EQ(open_frame(2, open_message({.target = "exp/a", .parent = ".."})),
            frame_of(2, [](auto& r) {
              r.mutable_open()->set_name("exp/a");
              r.mutable_open()->set_parent("..");
            }));
  EXPECT_EQ(open_frame(2, open_message({true, "/logs", ".x", true, 0})), frame_of(2, [](auto& r) {
              r.mutable_open()->set_directory("/logs");
              r.mutable_open()->set_suffix(".x");
              r.mutable_open()->set_lazy(true);
              r.mutable_open()->set_umask(0);
            }));
}

TEST(Requests, ASideFilePieceParses) {
  for (const bool last : {false, true}) {
    const std::string data(200, 'd');
    const std::string frame = side_file_head(4, {"a/b", data, 9, UINT64_MAX, last, !last}) + data;
    ASSERT_EQ(frame_bytes(frame), frame.size());
    pb::Request request;
    ASSERT_TRUE(request.ParseFromString(frame.substr(kLengthBytes)));
    const pb::WriteSideFile& piece = request.side_file();
    EXPECT_EQ(std::tuple(request.run(), piece.path(), piece.data(), piece.offset(),
                         piece.transfer(), piece.last(), piece.append_once()),
              std::tuple(4U, "a/b", data, 9U, UINT64_MAX, last, !last));
  }
}

TEST(Replies, EachKindDecodes) {
  pb::Reply reply;
  reply.set_sequence(uint64_t{1} << 40);
  reply.set_run(70'000);
  reply.mutable_done()->set_ring_sequence(5);
  EXPECT_EQ(decoded(reply).sequence, uint64_t{1} << 40);
  EXPECT_EQ(decoded(reply).run, 70'000U);
  EXPECT_EQ(std::get<Done>(decoded(reply).kind).ring_sequence, 5U);

  for (const auto& [sent, got] : {std::pair{pb::Refusal::INVALID, Refusal::Code::kInvalid},
                                  {pb::Refusal::LIMIT, Refusal::Code::kLimit},
                                  {pb::Refusal::DENIED, Refusal::Code::kDenied},
                                  {pb::Refusal::BUSY, Refusal::Code::kBusy}}) {
    reply.mutable_refusal()->set_code(sent);
    reply.mutable_refusal()->set_message("no");
    reply.mutable_refusal()->set_fatal(sent == pb::Refusal::BUSY);
    const auto refusal = std::get<Refusal>(decoded(reply).kind);
    EXPECT_EQ(std::tie(refusal.code, refusal.message, refusal.fatal),
              std::tuple(got, "no", sent == pb::Refusal::BUSY));
  }
  for (const auto& [sent, got] : {std::pair{pb::Notice::WARNING, Notice::Kind::kWarning},
                                  {pb::Notice::HELD, Notice::Kind::kHeld},
                                  {pb::Notice::RESUMED, Notice::Kind::kResumed}}) {
    reply.mutable_notice()->set_kind(sent);
    reply.mutable_notice()->set_message("full");
    const auto notice = std::get<Notice>(decoded(reply).kind);
    EXPECT_EQ(std::tie(notice.kind, notice.message), std::tuple(got, "full"));
  }

  reply.mutable_welcome()->set_max_event_bytes(10);
  reply.mutable_welcome()->set_max_backlog_bytes(20);
  reply.mutable_welcome()->set_max_open_runs(30);
  reply.mutable_welcome()->set_drop_when_full(true);
  reply.mutable_welcome()->set_ring_folder("/shm");
  const auto [event, backlog, runs, drop, folder] = std::get<Welcome>(decoded(reply).kind);
  EXPECT_EQ(std::tie(event, backlog, runs, drop, folder), std::tuple(10U, 20U, 30U, true, "/shm"));
}

TEST(Replies, WhatALaterDaemonAddsIsSkipped) {
  pb::Reply reply;
  reply.mutable_status()->set_uptime_seconds(1.5);
  EXPECT_EQ(decoded(reply).kind.index(), 0U);
  reply.mutable_done();
  const Reply with_more = decode_reply(reply.SerializeAsString() + "\xa2\x01\x02hi");
  EXPECT_TRUE(std::holds_alternative<Done>(with_more.kind));
}

TEST(Replies, BytesThatAreNoProtobufThrow) {
  EXPECT_THROW(decode_reply("\x22\x7fshort"), std::system_error);
}

}  // namespace
}  // namespace tfeventd::protocol
