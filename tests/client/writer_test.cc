#include <atomic>
#include <cmath>
#include <thread>

#include "client/fixture.h"
#include "spinning.h"
#include "support/ring_view.h"
#include "wait_budget.h"

namespace tfeventd::test {
namespace {

using namespace std::chrono_literals;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using Code = Error::Code;

using WriterTest = WithDaemon;

class SmallBacklog : public WithDaemon {
 protected:
  SmallBacklog() : WithDaemon("max_backlog_bytes = '256 KiB'\nmax_event_bytes = '4 MiB'") {}

  // Returns how many steps it took.
  static int64_t fill(Writer& writer) {
    int64_t step = 0;
    while (writer.try_scalar("loss", 0.5, step)) ++step;
    return step;
  }
};

pb::Summary image_of(size_t bytes, char filling = 'p') {
  pb::Summary summary;
  summary.add_value()->mutable_image()->set_encoded_image_string(std::string(bytes, filling));
  return summary;
}

TEST_F(WriterTest, StoresEachKindOfCall) {
  const std::string with_unknown_field = "\x10\x09\xf8\x07\x01";
  Writer writer = open();
  writer.scalar("précision", 0.25, -3, 1234.5);
  writer.summary(image_of(3).SerializeAsString(), 8);
  writer.event(with_unknown_field);
  writer.graph("graph");
  writer.sync();

  const auto events = daemon.events("run");
  ASSERT_EQ(events.size(), 4U);
  EXPECT_EQ(events[0].wall_time(), 1234.5);
  EXPECT_EQ(events[0].step(), -3);
  EXPECT_EQ(events[0].summary().value(0).tag(), "précision");
  EXPECT_EQ(events[0].summary().value(0).simple_value(), 0.25);
  EXPECT_EQ(events[1].summary().value(0).image().encoded_image_string(), "ppp");
  EXPECT_NEAR(events[1].wall_time(), static_cast<double>(std::time(nullptr)), 600);
  EXPECT_EQ(events[2].SerializeAsString(), with_unknown_field);
  EXPECT_EQ(events[3].graph_def(), "graph");
}

TEST_F(WriterTest, ASlowJobWakesTheDaemonForEachStep) {
  Writer writer = open();
  const RingView ring(::getpid());
  for (int64_t step = 0; step < 20; ++step) {
    wait_until("the daemon's sleep", [&] { return ring.header().asleep != 0; });
    log_steps(writer, 3 * step, 3 * step + 3);
    wait_until("the step", [&] { return ring.header().released == ring.header().published; });
  }
  EXPECT_EQ(steps_of("loss").size(), 60U);
}

TEST_F(WriterTest, AnEventWhoseWakeIsLostIsStillWritten) {
  Writer writer = open();
  const RingView ring(::getpid());
  wait_until("the daemon's sleep", [&] { return ring.header().asleep.exchange(0) != 0; });
  log_steps(writer, 0, 1);
  wait_until("the event", [&] { return ring.header().released == ring.header().published; });
  EXPECT_EQ(steps_of("loss").size(), 1U);
}

TEST_F(SmallBacklog, TrySummaryLogsNothingWhereItWouldWait) {
  const std::string summary = Summary::scalar("other", 1).serialized();
  Writer writer = open();
  EXPECT_TRUE(writer.try_summary(summary, 1));
  freeze_daemon();
  fill(writer);
  EXPECT_FALSE(writer.try_summary(summary, 2));
  thaw_daemon();
  writer.close();
  EXPECT_FALSE(writer.try_summary(summary, 3));
  EXPECT_EQ(steps_of("other"), std::vector<int64_t>{1});
}

TEST_F(WriterTest, StoresASummaryThatComesInTwoParts) {
  const std::string whole = image_of(100).SerializeAsString();
  Writer writer = open();
  writer.split_summary(std::string_view(whole).substr(0, 9), std::string_view(whole).substr(9), 4);
  writer.close();
  EXPECT_EQ(daemon.events("run").at(0).summary().SerializeAsString(), whole);
}

TEST_F(SmallBacklog, TellsBeforehandWhetherAnEventIsTooLarge) {
  const Writer writer = open();
  writer.check_event_size(4 << 20);
  EXPECT_THAT(error_of([&] { writer.check_event_size((4 << 20) + 1); }).what(),
              HasSubstr("the limit is 4 MiB"));
}

TEST_F(WriterTest, AllOfARunsWritersGoOnInTheNewFileThatOneAsksFor) {
  const std::filesystem::path run = daemon.logdir() / "run";
  Writer first = Writer::for_directory(run, options);  // One backlog keeps the order of the calls.
  log_steps(first, 0, 1);
  const Writer second = Writer::for_directory(run, options, Writer::File::kNew);
  log_steps(first, 1, 3);
  first.close();
  ASSERT_EQ(event_files(run).size(), 2U);
  size_t events = 0;
  visit_events(event_files(run).back(), [&](const pb::Event&) { ++events; });
  EXPECT_EQ(events, 2U);
}

TEST(WaitBudget, KeepsWaitsToFourPercentAfterAnAdvance) {
  for (const auto wait : {5ms, 70ms, 500ms}) {
    const client::WaitBudget::Time start{};
    client::WaitBudget budget(start);
    auto now = start;
    int waits = 0;
    for (; now < start + 1000s; now += 10ms) {
      if (!budget.allows(now)) continue;
      budget.spend(now, now + wait);
      now += wait;
      ++waits;
    }
    EXPECT_GE(waits * wait, 40s);
    EXPECT_LE(waits * wait, 40s + 200ms + wait);
  }
}

TEST(Spinning, BecomesRareWhileItIsInVainAndThenComesBack) {
  client::Spinning spinning;
  const auto spins_in = [&](int flushes, std::chrono::microseconds wait) {
    int spins = 0;
    for (; flushes > 0; --flushes) {
      if (!spinning.is_worth_a_try()) continue;
      spinning.took(wait);
      ++spins;
    }
    return spins;
  };
  EXPECT_EQ(spins_in(1, 5ms), 1);
  EXPECT_EQ(spins_in(1000, 50us), 999);
  EXPECT_LE(spins_in(1000, 400us), 25);
  EXPECT_GE(spins_in(1000, 50us), 936);
}

TEST_F(WriterTest, DrainsWhenItGoesOutOfScope) {
  {
    Writer writer = open();
    log_steps(writer, 0, 20'000);
  }
  EXPECT_EQ(daemon.steps("run"), steps_below(20'000));
  EXPECT_THAT(warnings(), IsEmpty());
}

TEST_F(WriterTest, MovesAndClosesWhatItReplaces) {
  Writer first = open();
  Writer second = open("replaced");
  log_steps(first, 0, 2);
  log_steps(second, 0, 3);
  second = std::move(first);
  EXPECT_EQ(daemon.steps("replaced"), steps_below(3));
  // NOLINTNEXTLINE(bugprone-use-after-move)
  EXPECT_EQ(error_of([&] { first.flush(); }).code(), Code::kClosed);
  log_steps(second, 2, 4);
  second.close();
  second.close();
  EXPECT_EQ(error_of([&] { log_steps(second, 4, 5); }).code(), Code::kClosed);
  EXPECT_EQ(daemon.steps("run"), steps_below(4));
}

TEST_F(SmallBacklog, EveryCallThatBeatsACloseIsStoredInItsThreadsOrder) {
  Writer writer = open();
  std::array<std::atomic<int64_t>, 4> done{};
  {
    std::vector<std::jthread> threads;
    threads.reserve(done.size());
    for (size_t i = 0; i < done.size(); ++i) {
      threads.emplace_back([&, i] {
        const Error error = error_of([&] {
          for (;; ++done[i]) writer.scalar(std::to_string(i), 0.5, done[i]);
        });
        EXPECT_EQ(error.code(), Code::kClosed);
      });
    }
    for (const auto& count : done) wait_until("each thread's calls", [&] { return count > 2000; });
    writer.flush();
    writer.close();
  }
  std::array<int64_t, 4> next{};
  visit_events(event_files(daemon.logdir() / "run").at(0), [&](const pb::Event& event) {
    ASSERT_EQ(event.step(), next.at(std::stoul(event.summary().value(0).tag()))++);
  });
  for (size_t i = 0; i < done.size(); ++i) EXPECT_EQ(next[i], done[i]);
}

TEST_F(WriterTest, ThreadsOpenAndCloseWritersAtOnce) {
  {
    std::vector<std::jthread> threads;
    for (const char* run : {"a", "b", "c"}) {
      threads.emplace_back([this, run] {
        for (int step = 0; step < 30; ++step) open(run).scalar("loss", 0.5, step);
      });
    }
  }
  for (const char* run : {"a", "b", "c"}) EXPECT_EQ(daemon.steps(run), steps_below(30));
}

TEST_F(WriterTest, WithoutADaemonTheErrorNamesTheSocketAndTheRemedy) {
  daemon.stop();
  const Error error = error_of([&] { open(); });
  EXPECT_EQ(error.code(), Code::kNoDaemon);
  EXPECT_THAT(error.what(), AllOf(HasSubstr(daemon.socket()), HasSubstr("tfeventd --logdir")));
}

TEST_F(WriterTest, ABadNameIsRefusedAtOnce) {
  Writer good = open();
  const Error error = error_of([&] { open("../x"); });
  EXPECT_EQ(error.code(), Code::kInvalid);
  EXPECT_THAT(error.what(), HasSubstr("leaves the log directory"));
  log_steps(good, 0, 1);
  good.close();
  EXPECT_EQ(daemon.steps("run"), steps_below(1));
}

TEST_F(SmallBacklog, ABadCallThrowsAndLosesNothingElse) {
  Writer writer = open();
  log_steps(writer, 0, 1);
  EXPECT_THAT(error_of([&] { writer.scalar("\xff", 1, 9); }).what(), HasSubstr("UTF-8"));
  EXPECT_THAT(error_of([&] { writer.scalar("x", 1, 9, NAN); }).what(), HasSubstr("not finite"));
  EXPECT_THAT(error_of([&] { writer.event(std::string((4 << 20) + 1, 'x')); }).what(),
              HasSubstr("4 MiB (max_event_bytes"));
  log_steps(writer, 1, 2);
  writer.close();
  EXPECT_EQ(daemon.steps("run"), steps_below(2));
}

TEST_F(WriterTest, ARefusedEventWarnsAndFailsOnlyItsWritersNextFlush) {
  Writer writer = open();
  Writer other = open("other");
  log_steps(writer, 0, 1);
  writer.event("no protobuf");
  log_steps(writer, 1, 2);
  other.flush();
  EXPECT_THAT(warnings(), ElementsAre(HasSubstr("would break TensorBoard")));
  EXPECT_EQ(error_of([&] { writer.flush(); }).code(), Code::kRefused);
  writer.flush();
  EXPECT_EQ(daemon.steps("run"), steps_below(2));
}

TEST_F(WriterTest, ATimeoutCountsItsRunsUnwrittenEventsWhichArriveLater) {
  Writer other = open("other");
  options.timeout = 100ms;
  Writer writer = open();
  log_steps(writer, 0, 5);
  other.flush();
  freeze_daemon();
  log_steps(writer, 5, 47);
  log_steps(other, 0, 3);
  for (const auto call : {&Writer::flush, &Writer::sync, &Writer::close}) {
    const Error error = error_of([&] { (writer.*call)(); });
    EXPECT_EQ(error.code(), Code::kTimeout);
    EXPECT_EQ(error.unwritten(), 42U);
    EXPECT_THAT(error.what(), AllOf(HasSubstr("42 events are unwritten"), HasSubstr("stopped")));
  }
  thaw_daemon();
  other.close();
  EXPECT_EQ(daemon.steps("run"), steps_below(47));
}

TEST_F(WriterTest, EventsOfAWriterThatIsGoneReachTheNextDaemon) {
  options.timeout = 50ms;
  {
    Writer writer = open();
    daemon.stop(SIGKILL);
    log_steps(writer, 0, 7);
  }
  EXPECT_THAT(warnings(), testing::Contains(HasSubstr("7 events are unwritten")));
  daemon.start();
  wait_until("the events", [&] { return daemon.steps("run") == steps_below(7); });
}

TEST_F(WriterTest, OnWaitCanEndAWait) {
  struct Interrupted {};
  bool interrupt = false;
  options.on_wait = [&] {
    if (std::exchange(interrupt, false)) throw Interrupted();
  };
  Writer writer = open();
  freeze_daemon();
  log_steps(writer, 0, 3);
  interrupt = true;
  EXPECT_THROW(writer.flush(), Interrupted);
  thaw_daemon();
  writer.close();
  EXPECT_EQ(daemon.steps("run"), steps_below(3));
}

TEST_F(SmallBacklog, ACallBlocksUntilThereIsRoom) {
  bool full = false;
  options.on_wait = [&] {
    if (std::exchange(full, false)) thaw_daemon();
  };
  Writer writer = open();
  freeze_daemon();
  const int64_t held = fill(writer);
  EXPECT_GT(held, (256 << 10) / 40);
  EXPECT_LT(held, (256 << 10) / 30);
  full = true;
  log_steps(writer, held, 3 * held);
  EXPECT_FALSE(full);
  writer.close();
  EXPECT_EQ(daemon.steps("run"), steps_below(3 * held));
}

TEST_F(SmallBacklog, ABlockedCallGivesUpAndLogsNothing) {
  options.block_timeout = 50ms;
  Writer writer = open();
  freeze_daemon();
  const int64_t held = fill(writer);
  const Error error = error_of([&] { writer.scalar("loss", 0.5, held); });
  EXPECT_EQ(error.code(), Code::kTimeout);
  EXPECT_EQ(error.unwritten(), static_cast<uint64_t>(held));
  thaw_daemon();
  writer.close();
  EXPECT_EQ(daemon.steps("run"), steps_below(held));
}

TEST_F(SmallBacklog, DroppedEventsAreCountedAndReported) {
  options.when_full = WhenFull::kDrop;
  Writer writer = open();
  freeze_daemon();
  log_steps(writer, 0, 10'000);
  const auto dropped = static_cast<int64_t>(writer.dropped());
  EXPECT_GT(dropped, 0);
  thaw_daemon();
  EXPECT_EQ(daemon.status().dropped(), writer.dropped());
  writer.close();
  EXPECT_EQ(daemon.steps("run"), steps_below(10'000 - dropped));
  EXPECT_THAT(warnings(), ElementsAre(HasSubstr("are being dropped"),
                                      HasSubstr(std::to_string(dropped) + " events were dropped")));
}

TEST_F(SmallBacklog, FramesLargerThanTheBacklogKeepTheirOrderAcrossARestart) {
  const auto image = [](int step) { return image_of(3 << 20, static_cast<char>(step)); };
  Writer writer = open();
  for (int step = 0; step < 12; step += 2) {
    writer.summary(image(step).SerializeAsString(), step);
    writer.scalar("loss", 0.5, step + 1);
    if (step != 4) continue;
    daemon.stop(SIGKILL);
    daemon.start();
  }
  writer.close();
  ASSERT_EQ(daemon.steps("run"), steps_below(12));
  const auto events = daemon.events("run");
  for (int step = 0; step < 12; step += 2) {
    EXPECT_TRUE(events[step].summary().SerializeAsString() == image(step).SerializeAsString());
  }
}

TEST_F(WriterTest, TheRingGivesBackWhatABacklogTook) {
  const auto ring_bytes = [&] { return daemon.status().clients(0).ring_bytes(); };
  Writer writer = open();
  freeze_daemon();
  const std::string image = image_of(1 << 20).SerializeAsString();
  for (int step = 0; step < 24; ++step) writer.summary(image, step);
  thaw_daemon();
  writer.flush();
  wait_until("the ring to shrink", [&] { return ring_bytes() <= (4 << 20); });
  EXPECT_GT(ring_bytes(), 0U);
  log_steps(writer, 24, 30);
  writer.close();
  EXPECT_EQ(daemon.steps("run"), steps_below(30));
}

}  // namespace
}  // namespace tfeventd::test
