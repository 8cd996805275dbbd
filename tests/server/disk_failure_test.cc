// A disk that fails, or loses power.

#include <gmock/gmock.h>

#include <fstream>
#include <set>

#include "server/disk_rig.h"
#include "support/ring_view.h"

namespace tfeventd::test {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;
using testing::SizeIs;
using Call = FaultDisk::Call;
using Cut = FaultDisk::Cut;
using Op = FaultDisk::Op;

std::vector<int64_t> without_repeats(std::vector<int64_t> steps) {
  std::set<int64_t> seen;
  std::erase_if(steps, [&](int64_t step) { return !seen.insert(step).second; });
  return steps;
}

// A job that makes the daemon use every kind of disk call. Before each call, it checks
// what a power cut would leave.
class ShortJob {
 public:
  static constexpr int64_t kEvents = 45;

  void run(const FaultDisk::Hook& fault) {
    disk.set_hook([&](Call& call) {
      const std::lock_guard lock(mutex_);
      const int64_t promised = synced;
      std::vector<int64_t> left = without_repeats(steps_of(disk.after_power_cut(), "run"));
      std::erase_if(left, [&](int64_t step) { return step >= promised; });
      EXPECT_EQ(left, steps_below(promised));
      return fault(call);
    });
    Settings settings = Rig::settings();
    settings.rotate_bytes = 1024;
    Rig rig(disk, settings);
    Writer writer = rig.writer("run");
    log_steps(writer, 0, 10);
    writer.sync();
    synced = 10;
    log_steps(writer, 10, 35);
    writer.flush();
    EXPECT_EQ(without_repeats(steps_of(disk.contents(), "run")), steps_below(35));
    writer.side_file(
        "table", [rows = std::string_view("rows")]() mutable { return std::exchange(rows, {}); });
    writer.append_to_side_file("notes", "text");
    writer.sync();
    synced = 35;
    log_steps(writer, 35, kEvents);
    writer.close();
    EXPECT_TRUE(rig.stop());
    warned_of_repeats = !rig.log.containing("may show twice").empty();
  }

  FaultDisk disk;
  std::atomic<int64_t> synced = 0;
  bool warned_of_repeats = false;

 private:
  std::mutex mutex_;
};

// Fails `count` calls in a row, starting at each call in turn.
void sweep_calls(int count, bool tears_write, std::set<Op>& failed) {
  for (int first = 0, calls = 1; first < calls && !testing::Test::HasFailure(); ++first) {
    SCOPED_TRACE("from call " + std::to_string(first));
    calls = 0;
    bool late = false;
    ShortJob job;
    job.run([&, start = first](Call& call) mutable {
      const int number = calls++;
      if (tears_write && number == first && call.op == Op::kWrite) {
        call.bytes = call.bytes * 2 / 3;
        ++start;
      }
      if (number < start || number >= start + count) return 0;
      failed.insert(call.op);
      late = late || call.reports_late();
      return EIO;
    });

    FaultDisk::Contents left = job.disk.after_power_cut();
    EXPECT_EQ(left["/logs/run/notes"], "text");
    EXPECT_EQ(left["/logs/run/table"], "rows");
    EXPECT_EQ(without_repeats(steps_of(left, "run")), steps_below(ShortJob::kEvents));
    if (!late || !job.warned_of_repeats) {
      EXPECT_EQ(steps_of(job.disk.contents(), "run"), steps_below(ShortJob::kEvents));
    }
  }
}

// Batches differ from job to job, and with them the calls' numbers. So one sweep may miss a call.
void fail_each_call(int count, bool tears_write) {
  // Only the recovery from a failure removes or truncates.
  const size_t kinds = tears_write ? 14 : 12;
  std::set<Op> failed;
  for (int sweep = 0; sweep < 5 && failed.size() < kinds; ++sweep) {
    sweep_calls(count, tears_write, failed);
  }
  EXPECT_THAT(failed, SizeIs(kinds));
}

TEST(FailingDisk, OneFailureAtAnyCallLosesNothing) {
  fail_each_call(1, false);
}

TEST(FailingDisk, TornWritesAndFailuresDuringRecoveryLoseNothing) {
  fail_each_call(3, true);
}

TEST(FailingDisk, AFailureAtAnyCallOfAReplayRepeatsNothing) {
  std::set<Op> failed;
  for (int failing = 0, calls = 1; failing < calls; ++failing) {
    FaultDisk disk;
    Rig rig(disk);
    Writer writer = rig.writer("run");
    const RingView ring(::getpid());
    queue::Note during_last_write;
    disk.set_hook([&](Call& call) {
      if (call.op == Op::kWrite) during_last_write = ring.note();
      return 0;
    });
    log_steps(writer, 0, 10);
    ASSERT_TRUE(rig.stop());
    // As if it had been killed just before that write returned.
    ring.note() = during_last_write;
    ring.header().released = during_last_write.position;

    log_steps(writer, 10, 20);
    calls = 0;
    bool failed_late = false;
    disk.set_hook([&](Call& call) {
      if (calls++ != failing) return 0;
      failed.insert(call.op);
      failed_late = call.reports_late();
      return EIO;
    });
    rig.restart();
    writer.close();
    disk.set_hook({});
    ASSERT_TRUE(rig.stop());
    // If the file's close fails, the new events are written again. The replayed ones are not.
    std::vector<int64_t> expected = steps_below(20);
    for (int64_t step = 10; failed_late && step < 20; ++step) expected.push_back(step);
    EXPECT_EQ(steps_of(disk.contents(), "run"), expected) << "call " << failing;
    EXPECT_THAT(rig.warnings.containing("may show twice"), SizeIs(failed_late ? 1 : 0));
  }
  EXPECT_TRUE(failed.contains(Op::kRead));
  EXPECT_TRUE(failed.contains(Op::kCheckWrites));
}

TEST(FailingDisk, AFailureAtAnyPieceOfAnEventThatWaitsInTheRingRepeatsNothing) {
  Settings settings = Rig::settings();
  settings.queue_bytes = 1 << 20;
  int writes = 1;
  for (int failing = 0; failing < writes; ++failing) {
    FaultDisk disk;
    Rig rig(disk, settings);
    Writer writer = rig.writer("run");
    writes = 0;
    disk.set_hook(
        [&](Call& call) { return call.op == Op::kWrite && writes++ == failing ? ENOSPC : 0; });
    log_large(writer, 0, 300 << 10);
    log_steps(writer, 1, 3);
    writer.close();
    EXPECT_EQ(steps_of(disk.contents(), "run"), steps_below(3)) << "write " << failing;
  }
  EXPECT_GT(writes, 10);
}

TEST(FailingDisk, WritesOfOneByteLoseNothing) {
  FaultDisk disk;
  disk.set_hook([](Call& call) {
    call.bytes = 1;
    return 0;
  });
  Rig rig(disk);
  Writer writer = rig.writer("run");
  log_steps(writer, 0, 100);
  writer.close();
  EXPECT_THAT(files_of(disk.contents(), "run"), SizeIs(1));
  EXPECT_EQ(steps_of(disk.contents(), "run"), steps_below(100));
}

// With POWER_CUTS_DIR set, it leaves a run named NUMBER-synced-COUNT there for each different
// outcome, for tests/e2e to show to TensorBoard.
TEST(PowerCut, AtAnyCallLeavesAllThatWasSynced) {
  std::map<FaultDisk::Contents, int64_t> outcomes;
  ShortJob job;
  job.run([&](Call&) {
    const int64_t synced = job.synced;
    for (const Cut cut : {Cut::kAllGone, Cut::kHalfWritten, Cut::kZeroed}) {
      outcomes[files_of(job.disk.after_power_cut(cut), "run")] = synced;
    }
    return 0;
  });
  EXPECT_GT(outcomes.size(), 10);

  const char* keep = std::getenv("POWER_CUTS_DIR");
  for (int number = 0; const auto& [files, synced] : outcomes) {
    std::vector<int64_t> steps = steps_of(files, "run");
    EXPECT_EQ(std::adjacent_find(steps.begin(), steps.end(), std::greater_equal()), steps.end());
    steps.resize(std::min<size_t>(steps.size(), synced));
    EXPECT_EQ(steps, steps_below(synced));
    if (keep == nullptr) continue;
    const auto run = std::filesystem::path(keep) /
                     (std::to_string(number++) + "-synced-" + std::to_string(synced));
    std::filesystem::create_directories(run);
    for (const auto& [path, bytes] : files) {
      std::ofstream(run / std::filesystem::path(path).filename(), std::ios::binary) << bytes;
    }
  }
}

TEST(PowerCut, AfterAPeriodicSyncLeavesEverything) {
  FaultDisk disk;
  Settings settings = Rig::settings();
  settings.sync_interval = 10ms;
  Rig rig(disk, settings);
  Writer writer = rig.writer("run");
  for (const int64_t end : {100, 200}) {
    log_steps(writer, end - 100, end);
    wait_until("a sync",
               [&] { return steps_of(disk.after_power_cut(), "run") == steps_below(end); });
  }
  EXPECT_THAT(files_of(disk.contents(), "run"), SizeIs(1));
}

TEST(PowerCut, AfterASyncLeavesWhatAnEarlierDaemonWrote) {
  FaultDisk disk;
  Settings settings = Rig::settings();
  settings.drain_timeout = 50ms;
  settings.max_open_files = 0;
  Rig rig(disk, settings);
  Writer writer = rig.writer("run");
  log_steps(writer, 0, 100);
  writer.flush();
  disk.set_hook([](Call&) { return EIO; });
  ASSERT_FALSE(rig.stop());
  rig.restart();
  disk.set_hook({});
  ASSERT_EQ(steps_of(disk.after_power_cut(), "run"), steps_below(0));
  writer.sync();
  EXPECT_EQ(steps_of(disk.after_power_cut(), "run"), steps_below(100));
}

// Its tests start with 100 events in a run's file, unsynced.
class SickDisk : public testing::Test {
 protected:
  void start(const Settings& settings = Rig::settings()) {
    rig.emplace(disk, settings);
    writer = rig->writer("run");
    log_steps(*writer, 0, 100);
    writer->flush();
  }

  void fail(const std::function<bool(const Call&)>& which, int error) {
    failures = 0;
    disk.set_hook([this, which, error](Call& call) {
      if (!which(call)) return 0;
      ++failures;
      return error;
    });
  }

  void await_retries() {
    wait_until("retries", [this] { return failures >= 5; });
  }

  static bool is_write(const Call& call) { return call.op == Op::kWrite; }

  std::atomic<int> failures = 0;
  FaultDisk disk;
  std::optional<Rig> rig;
  std::optional<Writer> writer;
};

TEST_F(SickDisk, EachCauseIsToldOnceAndShownInStatus) {
  start();
  for (const int error : {ENOSPC, EDQUOT, EIO, EROFS, EACCES}) {
    const std::string cause = std::generic_category().message(error);
    const auto written = static_cast<int64_t>(steps_of(disk.contents(), "run").size());
    fail(is_write, error);
    log_steps(*writer, written, written + 100);
    await_retries();
    EXPECT_EQ(rig->held_up("run"), cause);
    disk.set_hook({});
    writer->flush();
    EXPECT_EQ(rig->held_up("run"), "");
    EXPECT_THAT(rig->log.containing(cause), SizeIs(1));
    EXPECT_THAT(rig->warnings.containing(cause), SizeIs(1));
  }
  EXPECT_THAT(rig->warnings.containing(), SizeIs(5));
  EXPECT_THAT(disk.contents(), SizeIs(6));
  EXPECT_EQ(steps_of(disk.contents(), "run"), steps_below(600));
}

TEST_F(SickDisk, RetryingLeavesNoHeapOfFiles) {
  for (const Op op : {Op::kList, Op::kCreate, Op::kFileStatus, Op::kStatus, Op::kSync}) {
    start();
    const size_t before = disk.contents().size();
    fail([op](const Call& call) { return call.op == op; }, EIO);
    disk.remove({"/logs", "run"}, std::prev(disk.contents().end())->first);
    log_steps(*writer, 100, 200);
    auto synced = std::async(std::launch::async, [this] { writer->sync(); });
    wait_until("retries",
               [&] { return failures >= 5 || synced.wait_for(0s) != std::future_status::timeout; });
    disk.set_hook({});
    synced.get();
    EXPECT_LE(disk.contents().size(), before + 2) << "failing call " << static_cast<int>(op);
    writer.reset();
  }
}

TEST_F(SickDisk, FlushGivesUpWithTheCountAndTheCause) {
  start();
  Writer impatient = rig->writer("run", {.timeout = 50ms});
  fail(is_write, ENOSPC);
  log_steps(impatient, 100, 142);
  wait_until("the warning", [this] { return !rig->warnings.containing().empty(); });
  try {
    impatient.flush();
    ADD_FAILURE() << "the flush succeeded";
  } catch (const Error& error) {
    EXPECT_EQ(error.code(), Error::Code::kTimeout);
    EXPECT_EQ(error.unwritten(), 42);
    EXPECT_THAT(error.what(), HasSubstr("No space left on device"));
  }
  disk.set_hook({});
  writer->flush();
  EXPECT_EQ(steps_of(disk.contents(), "run"), steps_below(142));
}

TEST_F(SickDisk, ErrorsThatShowOnlyAtPeriodicSyncsLoseNothing) {
  Settings settings = Rig::settings();
  settings.sync_interval = 10ms;
  fail(&Call::reports_late, EDQUOT);
  rig.emplace(disk, settings);
  writer = rig->writer("run");
  log_steps(*writer, 0, 100);
  await_retries();
  disk.set_hook({});
  writer->close();
  EXPECT_TRUE(rig->stop());
  EXPECT_EQ(without_repeats(steps_of(disk.after_power_cut(), "run")), steps_below(100));
}

TEST_F(SickDisk, AFolderThatCannotBeSyncedIsLoggedOnce) {
  Settings settings = Rig::settings();
  settings.sync_interval = 10ms;
  fail([](const Call& call) { return call.op == Op::kSyncFolder; }, EIO);
  start(settings);
  await_retries();
  EXPECT_THAT(rig->log.containing("Input/output error"), SizeIs(1));
  disk.set_hook({});
  writer->sync();
  EXPECT_EQ(steps_of(disk.after_power_cut(), "run"), steps_below(100));
}

TEST_F(SickDisk, ARunThatFloodsCostsNoOtherRunItsSecondTry) {
  Settings settings = Rig::settings();
  settings.queue_bytes = 1 << 20;
  start(settings);
  Writer flooding = rig->writer("flooding", {}, 1);
  log_steps(flooding, 0, 30'000);
  flooding.flush();
  fail([this](const Call& call) { return call.op == Op::kSync && failures == 0; }, EIO);
  writer->sync();
  EXPECT_EQ(failures, 1);
  EXPECT_EQ(steps_of(disk.after_power_cut(), "run"), steps_below(100));
}

TEST_F(SickDisk, AFailedSyncCountsEventsThatWereNoLongerKept) {
  constexpr int64_t kEvents = 30'000;
  Settings settings = Rig::settings();
  settings.queue_bytes = 1 << 20;
  start(settings);
  log_steps(*writer, 100, kEvents);
  writer->flush();
  fail([this](const Call& call) { return call.op == Op::kSync && failures == 0; }, EIO);
  EXPECT_THROW(writer->sync(), Error);
  const size_t lost = kEvents - steps_of(disk.after_power_cut(), "run").size();
  EXPECT_LT(lost, kEvents);
  EXPECT_THAT(rig->warnings.containing("; " + std::to_string(lost) + " other events"), SizeIs(1));
}

}  // namespace
}  // namespace tfeventd::test
