// A disk that hangs, or whose files change under the daemon; and the drain at exit.

#include <gmock/gmock.h>
#include <sys/resource.h>

#include <fstream>

#include "server/disk_rig.h"
#include "store/disk/posix_disk.h"
#include "support/ring_view.h"

namespace tfeventd::test {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using testing::HasSubstr;
using testing::SizeIs;
using Op = FaultDisk::Op;

std::string log_message_event(const std::string& text) {
  pb::Event event;
  event.mutable_log_message()->set_message(text);
  return event.SerializeAsString();
}

class StalledDisk : public testing::Test {
 protected:
  void stall(Op op) {
    disk.set_hook([this, op](FaultDisk::Call& call) {
      if (call.op == op && call.path.starts_with("/logs/stalled")) gate.pass();
      return 0;
    });
  }

  static Settings small_backlog() {
    Settings settings = Rig::settings();
    settings.max_backlog_bytes = 256 << 10;
    return settings;
  }

  Gate gate;
  FaultDisk disk;
};

TEST_F(StalledDisk, HoldsUpNoCallAndNoOtherProcess) {
  Rig rig(disk);
  Writer stalled = rig.writer("stalled");
  stall(Op::kWrite);
  log_steps(stalled, 0, 1);
  gate.await_visitors(1);
  for (int64_t step = 1; step <= 10'000; ++step) EXPECT_TRUE(stalled.try_scalar("loss", 0, step));
  EXPECT_FALSE(stalled.flush_unless_lagging());

  Writer other = rig.writer("other", {}, 1);
  log_steps(other, 0, 100);
  other.sync();
  EXPECT_EQ(steps_of(disk.after_power_cut(), "other"), steps_below(100));
  wait_until("status to show the stall", [&] { return !rig.held_up("stalled").empty(); });
  EXPECT_THAT(rig.held_up("stalled"), HasSubstr("has not answered"));
  EXPECT_EQ(rig.held_up("other"), "");

  gate.open();
  stalled.close();
  EXPECT_EQ(steps_of(disk.contents(), "stalled"), steps_below(10'001));
}

TEST_F(StalledDisk, ManyStalledProcessesLeaveRoomInASmallQueue) {
  Settings settings = Rig::settings();
  settings.queue_bytes = 4 << 20;
  Rig rig(disk, settings);
  std::vector<Writer> stalled;
  for (int i = 1; i <= 8; ++i) stalled.push_back(rig.writer("stalled" + std::to_string(i), {}, i));
  stall(Op::kWrite);
  for (Writer& writer : stalled) log_steps(writer, 0, 20'000);
  gate.await_visitors(1);

  Writer other = rig.writer("other");
  log_steps(other, 0, 20'000);
  other.close();
  EXPECT_EQ(steps_of(disk.contents(), "other"), steps_below(20'000));
  EXPECT_LE(rig.status().queue_bytes(), settings.queue_bytes / 2);
  gate.open();
}

TEST_F(StalledDisk, StalledLargeEventsHoldHalfTheQueueAtMostAndHoldUpNoOthers) {
  Settings settings = Rig::settings();
  settings.queue_bytes = 4 << 20;
  Rig rig(disk, settings);
  const std::vector<size_t> sizes{100 << 10, 900 << 10, 900 << 10, 2 << 20, 5 << 20};
  std::vector<Writer> stalled;
  for (int i = 1; i <= 10; ++i) stalled.push_back(rig.writer("stalled" + std::to_string(i), {}, i));
  stall(Op::kWrite);
  for (size_t i = 0; i < stalled.size(); ++i) {
    for (int64_t step = 0; step < 2; ++step) log_large(stalled[i], step, sizes[i % sizes.size()]);
  }
  gate.await_visitors(stalled.size());

  Writer other = rig.writer("other");
  for (int64_t step = 0; step < std::ssize(sizes); ++step) log_large(other, step, sizes[step]);
  const std::string table = noise(6 << 20);
  other.side_file("table",
                  [rest = std::string_view(table)]() mutable { return std::exchange(rest, {}); });
  other.close();
  EXPECT_EQ(steps_of(disk.contents(), "other"), steps_below(std::ssize(sizes)));
  EXPECT_TRUE(disk.contents()["/logs/other/table"] == table);
  EXPECT_LE(rig.status().queue_bytes(), settings.queue_bytes / 2);

  gate.open();
  stalled.clear();
  for (int i = 1; i <= 10; ++i) {
    EXPECT_EQ(steps_of(disk.contents(), "stalled" + std::to_string(i)), steps_below(2));
  }
}

TEST_F(StalledDisk, AnyNumberOfStalledEventsAndAppendsThatWaitInTheirRingsHoldUpNoOthers) {
  Settings settings = Rig::settings();
  settings.queue_bytes = 1 << 20;
  Rig rig(disk, settings);
  const std::string text = noise(300 << 10);
  std::vector<Writer> stalled;
  for (int i = 1; i <= 24; ++i) stalled.push_back(rig.writer("stalled" + std::to_string(i), {}, i));
  stall(Op::kWrite);
  for (size_t i = 0; i < stalled.size(); i += 2) {
    log_large(stalled[i], 0, text.size());
    stalled[i + 1].append_to_side_file("notes", text);
  }
  gate.await_visitors(stalled.size());

  Writer other = rig.writer("other");
  log_large(other, 0, text.size());
  log_steps(other, 1, 3);
  for (int twice = 0; twice < 2; ++twice) other.append_to_side_file("notes", text);
  other.close();
  EXPECT_EQ(steps_of(disk.contents(), "other"), steps_below(3));
  EXPECT_TRUE(disk.contents()["/logs/other/notes"] == text);
  gate.open();
}

TEST_F(StalledDisk, AnEventThatIsSpoiledWhileItWaitsIsRefusedAndHurtsNoOtherWriter) {
  Settings settings = Rig::settings();
  settings.queue_bytes = 1 << 20;
  Rig rig(disk, settings);
  Writer scribbler = rig.writer("stalled");
  const RingView ring(::getpid());
  Writer other = rig.writer("stalled", {}, 1);
  stall(Op::kWrite);
  scribbler.event(log_message_event(std::string(400 << 10, 'x')));
  gate.await_visitors(1);
  ring.scribble(100 << 10, "\xff\xff\xff\xff");
  gate.open();
  EXPECT_THROW(scribbler.flush(), Error);
  EXPECT_THAT(rig.warnings.containing("changed after it was published"), SizeIs(1));

  log_steps(other, 0, 10);
  other.close();
  log_large(scribbler, 10, 400 << 10);
  scribbler.close();
  EXPECT_EQ(steps_of(disk.contents(), "stalled"), steps_below(11));
}

TEST_F(StalledDisk, AHangingSyncHoldsUpNoWriteAndNoOtherSync) {
  Settings settings = Rig::settings();
  settings.sync_interval = 10ms;
  stall(Op::kSync);
  Rig rig(disk, settings);
  Writer stalled = rig.writer("stalled");
  gate.await_visitors(1);
  log_steps(stalled, 0, 100);
  stalled.flush();
  Writer other = rig.writer("other");
  log_steps(other, 0, 100);
  wait_until("a sync", [&] { return steps_of(disk.after_power_cut(), "other").size() == 100; });
  EXPECT_EQ(steps_of(disk.contents(), "stalled"), steps_below(100));
  gate.open();
}

TEST_F(StalledDisk, StatusShowsAHangThatNoWriterWaitsFor) {
  Settings settings = Rig::settings();
  settings.sync_interval = 10ms;
  // The first sync of the events fails, and writing them again hangs.
  std::atomic<int> writes = 0;
  std::atomic<bool> has_failed = false;
  disk.set_hook([&](FaultDisk::Call& call) {
    if (call.op == Op::kWrite) has_failed ? gate.pass() : void(++writes);
    return call.op == Op::kSync && writes > 1 && !has_failed.exchange(true) ? EIO : 0;
  });
  Rig rig(disk, settings);
  Writer writer = rig.writer("stalled");
  log_steps(writer, 0, 1);
  wait_until("status to show the stall",
             [&] { return rig.held_up("stalled").find("has not answered") != std::string::npos; });
  gate.open();
}

TEST_F(StalledDisk, AFullBacklogBlocksUntilTheDiskIsBack) {
  Rig rig(disk, small_backlog());
  int64_t step = 0;
  bool waited = false;
  const auto on_wait = [&] {
    if (step == 0) return;
    waited = true;
    gate.open();
  };
  Writer writer = rig.writer("stalled", {.on_wait = on_wait});
  stall(Op::kWrite);
  while (writer.try_scalar("loss", 0, step)) ++step;
  EXPECT_GT(step, 5000);
  log_steps(writer, step, 20'000);
  EXPECT_TRUE(waited);
  writer.close();
  EXPECT_EQ(steps_of(disk.contents(), "stalled"), steps_below(20'000));
}

TEST_F(StalledDisk, AFullBacklogDropsCountsAndSaysSoIfAsked) {
  Settings settings = small_backlog();
  settings.drop_when_full = true;
  Rig rig(disk, settings);
  Writer writer = rig.writer("stalled");
  stall(Op::kWrite);
  log_steps(writer, 0, 20'000);
  const auto dropped = static_cast<int64_t>(writer.dropped());
  EXPECT_GT(dropped, 0);
  EXPECT_EQ(rig.status().dropped(), dropped);
  EXPECT_THAT(rig.warnings.containing("are being dropped"), SizeIs(1));
  gate.open();
  writer.close();
  EXPECT_THAT(rig.warnings.containing(std::to_string(dropped) + " events were dropped"), SizeIs(1));
  EXPECT_EQ(steps_of(disk.contents(), "stalled"), steps_below(20'000 - dropped));
}

TEST_F(StalledDisk, TheDrainGivesUpAndCountsWhatIsUnwritten) {
  Settings settings = Rig::settings();
  settings.drain_timeout = 100ms;
  Rig rig(disk, settings);
  Writer writer = rig.writer("stalled");
  stall(Op::kWrite);
  log_steps(writer, 0, 1234);
  gate.await_visitors(1);
  EXPECT_FALSE(rig.stop());
  EXPECT_THAT(rig.log.containing("1234 events are unwritten"), SizeIs(1));
  gate.open();
  rig.restart();
  writer.close();
  EXPECT_EQ(steps_of(disk.contents(), "stalled"), steps_below(1234));
}

TEST(Drain, WritesAllThatWasLoggedBeforeTheSignal) {
  for (const int signal : {SIGTERM, SIGINT}) {
    DaemonProcess daemon;
    Writer writer = Writer::for_run("run", {.socket = daemon.socket()});
    daemon.process().signal(SIGSTOP);
    log_steps(writer, 0, 50'000);
    daemon.process().signal(signal);
    EXPECT_EQ(daemon.stop(SIGCONT), 0);
    EXPECT_EQ(daemon.steps("run"), steps_below(50'000));
  }
}

TEST(Drain, FailsOnADeadDiskAndTheNextDaemonGoesOn) {
  DaemonProcess daemon("drain_timeout_seconds = 1");
  const rlimit small_files{4096, 4096};
  ASSERT_EQ(::prlimit(daemon.pid(), RLIMIT_FSIZE, &small_files, nullptr), 0);
  Writer writer =
      Writer::for_run("run", {.socket = daemon.socket(), .on_warning = [](std::string_view) {}});
  writer.text("long", std::string(8192, 'x'), 0);
  log_steps(writer, 1, 100);
  EXPECT_EQ(daemon.stop(), 1);
  EXPECT_THAT(daemon.log(), testing::ContainsRegex("100 events are unwritten.*File too large"));
  daemon.start();
  writer.close();
  EXPECT_EQ(daemon.steps("run"), steps_below(100));
}

class RealFolder : public testing::Test {
 protected:
  Settings settings() const {
    Settings chosen = Rig::settings();
    chosen.logdir = folder.path() / "logs";
    return chosen;
  }

  TempFolder folder;
  const fs::path run = folder.path() / "logs" / "run";
  store::PosixDisk disk;
};

TEST_F(RealFolder, WhatWasDeletedRenamedOrChangedIsMadeAnew) {
  const auto file = [&] { return event_files(run).back(); };
  const std::vector<std::function<void()>> changes = {
      [&] { fs::remove(file()); },
      [&] { fs::rename(file(), run / "moved"); },
      [&] { fs::resize_file(file(), 0); },
      [&] { fs::remove_all(run); },
      [&] { fs::rename(run, run.native() + "-old"); },
      [&] { fs::remove_all(run.parent_path()); },
  };
  for (const uint64_t open_files : {0, 256}) {
    Settings chosen = settings();
    chosen.max_open_files = open_files;
    fs::remove_all(run);
    Rig rig(disk, chosen);
    Writer writer = rig.writer("run");
    for (size_t done = 0; done < changes.size(); ++done) {
      changes[done]();
      log_steps(writer, 0, 10);
      writer.flush();
      EXPECT_EQ(read_steps(run), steps_below(10)) << "change " << done;
      EXPECT_THAT(rig.warnings.containing("deleted, renamed or changed"), SizeIs(done + 1));
    }
  }
}

TEST_F(RealFolder, AFolderSwappedForALinkOutsideHoldsItsEvents) {
  Rig rig(disk, settings());
  Writer writer = rig.writer("run");
  fs::remove_all(run);
  fs::create_directory(folder.path() / "outside");
  fs::create_symlink(folder.path() / "outside", run);
  log_steps(writer, 0, 10);
  wait_until("the run to be held up", [&] { return !rig.held_up("run").empty(); });
  EXPECT_TRUE(fs::is_empty(folder.path() / "outside"));
  fs::remove(run);
  writer.close();
  EXPECT_EQ(read_steps(run), steps_below(10));
}

TEST_F(RealFolder, RotationKeepsFilesWithinTheLimitAndInOrder) {
  Settings chosen = settings();
  chosen.rotate_bytes = 1024;
  Rig rig(disk, chosen);
  Writer writer = rig.writer("run");
  log_steps(writer, 0, 200);
  writer.text("long", std::string(5000, 'x'), 200);
  log_steps(writer, 201, 400);
  writer.close();
  EXPECT_EQ(read_steps(run), steps_below(400));
  EXPECT_GT(event_files(run).size(), 10);
  for (const fs::path& file : event_files(run)) {
    size_t events = 0;
    visit_events(file, [&](const pb::Event&) { ++events; });
    EXPECT_TRUE(events == 1 || (events > 1 && fs::file_size(file) <= 1024)) << file;
  }
}

TEST_F(RealFolder, AReopenedRunGoesOnInItsFileUnlessALaterOneExists) {
  Rig rig(disk, settings());
  const auto visit = [&](int64_t step) { rig.writer("run").scalar("loss", 0, step); };
  visit(0);
  visit(1);
  EXPECT_THAT(event_files(run), SizeIs(1));
  const fs::path foreign = run / "events.out.tfevents.9000000000.elsewhere";
  std::ofstream(foreign).flush();
  visit(2);
  ASSERT_THAT(event_files(run), SizeIs(3));
  EXPECT_EQ(event_files(run)[1], foreign);
  EXPECT_EQ(read_steps(run), steps_below(3));
}

}  // namespace
}  // namespace tfeventd::test
