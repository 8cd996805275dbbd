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

TEST_F(LargeFrames, BecomeTheSameRecordsWhetherOrNotTheyWereCopiedAhead) {
  std::string expected;
  char filling = 'a';
  for (const size_t size : {kLarge, kLarge + 1, kLarge, kLarge, kLarge / 2, kLarge, kLarge}) {
    const std::string event(size, filling++);
    publish(event);
    record::append(expected, event);
  }

  Frames frames(ring, budget);
  std::string written;
  uint64_t most_ahead = 0;
  for (const uint64_t end = ring.published(0); frames.position() < end;) {
    frames.copy(end, false);
    const Bytes message = *frames.next();
    auto records = frames.frame_in_place(read_request(message).body.front());
    ASSERT_TRUE(records);
    frames.pass(message);
    frames.copy_ahead(end);
    most_ahead = std::max(most_ahead, budget.used() / kLarge);
    written += store::Slice(std::move(*records)).bytes;
  }
  EXPECT_TRUE(written == expected);
  EXPECT_EQ(most_ahead, 2U);
  EXPECT_EQ(budget.used(), 0U);
}

TEST_F(LargeFrames, AreNotCopiedAheadWithoutRoom) {
  publish(std::string(kLarge, 'a'));
  const queue::Budget::Grant others(budget, budget.capacity() / 2);
  CopiesAhead ahead(ring, budget);
  ahead.start(0, ring.published(0));
  EXPECT_FALSE(ahead.take(0));
}

TEST_F(LargeFrames, ThatWereCopiedForAnotherPositionAreDropped) {
  for (const char filling : {'a', 'b'}) publish(std::string(kLarge, filling));
  CopiesAhead ahead(ring, budget);
  ahead.start(0, ring.published(0));
  EXPECT_GT(budget.used(), 2 * kLarge);
  EXPECT_FALSE(ahead.take(1));
  EXPECT_EQ(budget.used(), 0U);
}

}  // namespace
}  // namespace tfeventd::writer
