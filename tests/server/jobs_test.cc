// Where jobs begin in a run's files, across rotation, restarts and failures.

#include <gmock/gmock.h>

#include <regex>

#include "server/disk_rig.h"
#include "store/story.h"

namespace tfeventd::test {
namespace {

class Jobs : public testing::Test {
 protected:
  static void log(Writer& writer, int64_t step) {
    log_steps(writer, step, step + 1);
    writer.flush();
  }

  void log_and_close(int64_t step, const std::string& run = "run") {
    Writer writer = rig.writer(run);
    log(writer, step);
  }

  void restart() {
    ASSERT_TRUE(rig.stop());
    rig.restart();
  }

  std::string story() { return story_of(disk.contents()); }

  FaultDisk disk;
  Rig rig{disk};
};

TEST_F(Jobs, OneGoesOnAcrossRestarts) {
  Writer writer = rig.writer("run");
  for (const int64_t step : {1, 2}) {
    restart();
    log(writer, step);
  }
  EXPECT_EQ(story(), "job | 0> 1 | 1> 2");
}

TEST_F(Jobs, ItsFileIsNotedBesideALongName) {
  for (size_t bytes = 190; bytes <= 260; bytes += 10) {
    Writer writer = rig.writer(std::string(bytes, '/').insert(0, "run"), {}, 0, "..");
    log(writer, 1);
    restart();
    log(writer, 2);
    EXPECT_THAT(story(), testing::ContainsRegex(R"(1 \| [0-9]+>\^\.\. 2$)"));
  }
}

TEST_F(Jobs, AProcessThatHasNotLoggedYetGoesOnWithTheOthers) {
  Writer first = rig.writer("run");
  Writer second = rig.writer("run", {.lazy = true}, 1);
  log(first, 1);
  restart();
  log(second, 2);
  log(first, 3);
  EXPECT_EQ(story(), "job 1 | 0> 2 3");
}

TEST_F(Jobs, OneThatHasNotBegunAtARestartBeginsAfterIt) {
  log_and_close(1);
  for (const bool lazy : {false, true}) {
    Writer writer = rig.writer("run", {.lazy = lazy});
    restart();
    log(writer, 2);
  }
  EXPECT_EQ(story(), "job 1 | job 2 | job 2");
}

TEST_F(Jobs, AHandleThatIsUsedAgainForgetsItsLastJob) {
  const Writer keeps_the_ring = rig.writer("other");
  log_and_close(1);
  Writer writer = rig.writer("run", {.lazy = true});
  restart();
  log(writer, 2);
  EXPECT_EQ(story(), "job 1 | job 2");
}

TEST_F(Jobs, AParentMustLieStraightAbove) {
  for (const char* parent : {".", "../", "../x", "/..", "..//.."}) {
    EXPECT_THAT([&] { rig.writer("run", {}, 0, parent); },
                testing::ThrowsMessage<Error>(testing::HasSubstr("does not lead straight up")));
  }
}

TEST(RotatingJob, EachFileNamesTheOneBefore) {
  FaultDisk disk;
  Settings settings = Rig::settings();
  settings.rotate_bytes = 1024;
  Rig rig(disk, settings);
  for (const int64_t first : {1, 4}) {
    Writer writer = rig.writer("run");
    for (int64_t step = first; step < first + 3; ++step) log_large(writer, step, 700);
  }
  EXPECT_EQ(story_of(disk.contents()), "job 1 | 0> 2 | 1> 3 | job 4 | 3> 5 | 4> 6");
}

TEST(FailingJob, NoFailedCallLosesABeginning) {
  for (int failing = 0, calls = 1; failing < calls; ++failing) {
    FaultDisk disk;
    std::atomic<int> made = 0;
    disk.set_hook([&](FaultDisk::Call&) { return made++ == failing ? EIO : 0; });
    Rig rig(disk);
    for (const int64_t first : {1, 3}) {
      Writer writer = rig.writer("run");
      for (const int64_t step : {first, first + 1}) {
        log_steps(writer, step, step + 1);
        writer.sync();
      }
    }
    ASSERT_TRUE(rig.stop());
    calls = made;
    const std::regex no_beginning(R"( ?(\||[0-9?]*>))");
    EXPECT_THAT(std::regex_replace(story_of(disk.after_power_cut()), no_beginning, ""),
                testing::MatchesRegex("( ?job)+ 1 2( job)+ 3 4"))
        << "call " << failing;
  }
}

}  // namespace
}  // namespace tfeventd::test
