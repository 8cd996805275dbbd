// How a writer copies large frames out of a ring.

#include "writer/frames.h"

#include <gtest/gtest.h>

#include "protocol/requests.h"
#include "queue/own_ring.h"
#include "writer/request.h"

namespace tfeventd::writer {
namespace {

constexpr size_t kLarge = 600 << 10;

struct LargeFrames : testing::Test {
  void publish(const std::string& event) {
    const std::string frame =
        std::string(protocol::FrameHead::event(1, event.size()).bytes()) + event;
    queue::OwnRing::Piece piece{os::make_buffer(frame.size()), frame.size()};
    frame.copy(piece.bytes.get(), frame.size());
    ring.publish(std::move(piece));
  }

  queue::Budget budget{64 << 20};
  queue::OwnRing ring{0};
};

TEST_F(LargeFrames, BecomeRecordsWhereTheyLie) {
  std::string expected;
  char filling = 'a';
  for (const size_t size : {kLarge, kLarge + 1, kLarge / 2}) {
    const std::string event(size, filling++);
    publish(event);
    record::append(expected, event);
  }

  Frames frames(ring, budget);
  std::string written;
  for (const uint64_t end = ring.published(0); frames.position() < end;) {
    frames.copy(end, false);
    const Bytes message = *frames.next();
    auto records = frames.frame_in_place(read_request(message).body.front());
    ASSERT_TRUE(records);
    frames.pass(message);
    written += store::Slice(std::move(*records)).bytes;
  }
  EXPECT_TRUE(written == expected);
  EXPECT_EQ(budget.used(), 0U);
}

}  // namespace
}  // namespace tfeventd::writer
