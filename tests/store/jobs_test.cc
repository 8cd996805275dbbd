// Which version records begin a job, and which say that a file only continues one.

#include <gmock/gmock.h>

#include "record/event_file_name.h"
#include "store/file_name.h"
#include "store/store.h"
#include "store/story.h"
#include "support/waiting.h"

namespace tfeventd::store {
namespace {

using test::FaultDisk;
using Op = FaultDisk::Op;
using Lease = std::unique_ptr<Store::Lease>;

class Jobs : public testing::Test {
 protected:
  enum Others { kAlive, kDead };

  Lease open(RunSpec spec = {}, Others others = kAlive) {
    spec.folder = folder;
    Lease lease = store.open(spec, ++clients_, [&](uint64_t) { return others == kAlive; });
    if (!spec.lazy) insist([&] { lease->run().start(lease->job()); });
    return lease;
  }

  static void log(const Lease& lease, char step) {
    Records records;
    records.add(std::string{'\x10', step});
    Slice slice(std::move(records));
    insist([&] { lease->run().append(lease->job(), slice, [](auto&&...) {}); });
  }

  static void sync(const Lease& lease) {
    insist([&] { lease->run().sync(); });
  }

  static void insist(const std::function<void()>& call) {
    test::wait_until("the disk to take a call", [&] {
      try {
        call();
        return true;
      } catch (const Held&) {
        return false;
      }
    });
  }

  // The next such calls on an event file.
  void fail(Op op, int count = 1, int error = EIO) {
    disk.set_hook([=](FaultDisk::Call& call) mutable {
      return call.op == op && record::is_event_file_name(call.path) && count-- > 0 ? error : 0;
    });
  }

  // After this many whole writes, the next is cut short and the one after it fails.
  void tear_write(int spared) {
    disk.set_hook([=](FaultDisk::Call& call) mutable {
      if (call.op != Op::kWrite) return 0;
      if (spared == 0) call.bytes = 5;
      return spared-- == -1 ? EIO : 0;
    });
  }

  void add_file(const std::string& name) {
    disk.open(folder, std::string(kEventFilePrefix) + name, Disk::Mode::kCreate);
  }
  std::string latest_file() { return std::string(latest_event_file(disk.list(folder))); }
  std::string story() { return test::story_of(disk.contents()); }

  Folder folder{"/logs", "run"};
  FaultDisk disk;
  CurrentSettings settings{Settings{.logdir = "/logs"}};
  Store store{disk, settings, 8};

 private:
  uint64_t clients_ = 0;
};

TEST_F(Jobs, AWriterThatAsksForAnotherFileBeginsNone) {
  const Lease first = open();
  const Lease second = open({.suffix = ".b"});
  log(first, 1);
  log(open({.new_file = true}), 2);
  EXPECT_EQ(story(), "job | 0> 1 | 1> 2");
}

TEST_F(Jobs, OneThatFollowsAnotherBeginsOnce) {
  log(open(), 1);
  log(open(), 2);
  log(open({.suffix = ".b"}), 3);
  open({.suffix = ".c"});
  log(open({.suffix = ".c"}), 4);
  EXPECT_EQ(story(), "job 1 job 2 | job 3 | job 4");
}

TEST_F(Jobs, OneBeginsInAContinuingFileThatHasNoEvents) {
  {
    const Lease first = open();
    log(first, 1);
    open({.new_file = true});
  }
  log(open(), 2);
  EXPECT_EQ(story(), "job 1 | 0> job 2");
}

TEST_F(Jobs, AFileContinuesItsOwnJobsFileAndNotAnotherNodes) {
  const Lease lease = open();
  log(lease, 1);
  add_file("9000000000.other.000000");
  log(open({.new_file = true}), 2);
  EXPECT_EQ(story(), "job 1 | | 0> 2");
}

TEST_F(Jobs, WithoutANameOneContinuesThisHostsLatestFile) {
  add_file("1000000000." + host_name() + ".000000");
  add_file("1000000001." + host_name() + ".000000.suffix");
  add_file("1000000002." + host_name() + ".other.000000");
  add_file("1000000003." + host_name() + ".4711.0");
  log(open({.continues = ""}), 1);
  EXPECT_EQ(story(), "| | | | 1> 1");
}

TEST_F(Jobs, WithoutAnyFileTheNameIsEmpty) {
  log(open({.continues = ""}), 1);
  EXPECT_EQ(story(), "> 1");
}

TEST_F(Jobs, ATornVersionRecordBeginsNone) {
  tear_write(0);
  log(open(), 1);
  EXPECT_EQ(story(), "| job 1");
}

TEST_F(Jobs, OneGoesOnAfterItsFirstEventIsTorn) {
  tear_write(1);
  log(open(), 1);
  EXPECT_EQ(story(), "job | 0> 1");
}

TEST_F(Jobs, OneThatCannotBeginInTheLastJobsFileBeginsInTheNext) {
  log(open(), 1);
  tear_write(0);
  log(open(), 2);
  EXPECT_EQ(story(), "job 1 | job 2");
}

TEST_F(Jobs, WhatIsWrittenAgainContinuesABeginningThatIsSafe) {
  const Lease lease = open();
  log(lease, 1);
  sync(lease);
  log(lease, 2);
  fail(Op::kSync, 2);
  sync(lease);
  log(lease, 3);
  EXPECT_EQ(story(), "job 1 2 | 0> 2 | 1> 2 3");
}

TEST_F(Jobs, BeginningsThatAFailedSyncCoveredAreWrittenAgain) {
  log(open(), 1);
  const Lease second = open();
  log(second, 2);
  fail(Op::kSync, 2);
  sync(second);
  EXPECT_EQ(story(), "job 1 job 2 | job 1 job 2 | job 1 job 2");
}

TEST_F(Jobs, WhatIsWrittenAgainComesBeforeTheNextJobsBeginning) {
  {
    const Lease first = open();
    sync(first);
    log(first, 1);
  }
  const Lease second = open();
  fail(Op::kSync);
  sync(second);
  log(second, 2);
  EXPECT_EQ(story(), "job 1 | 0> 1 job 2");
}

TEST_F(Jobs, OneGoesOnWhenABucketEndsItsFile) {
  folder.mount = Mount::kFuse;
  for (const char step : {'\1', '\3'}) {
    const Lease lease = open();
    fail(Op::kWrite, step == 1 ? 0 : 1, EPERM);
    log(lease, step);
    sync(lease);
    fail(Op::kWrite, 1, EPERM);
    log(lease, static_cast<char>(step + 1));
    sync(lease);
  }
  EXPECT_EQ(story(), "job 1 | 0> 2 | job 3 | 2> 4");
}

TEST_F(Jobs, WhatABucketRefusesAtTheCloseOfASyncIsWrittenAgain) {
  folder.mount = Mount::kFuse;
  const Lease lease = open();
  log(lease, 1);
  sync(lease);
  log(lease, 2);
  fail(Op::kCheckWrites);
  sync(lease);
  EXPECT_EQ(story(), "job 1 2 | 0> 2");
}

TEST_F(Jobs, OneGoesOnAfterItsFileIsDeletedOrChanged) {
  const Lease lease = open();
  disk.remove(folder, latest_file());
  log(lease, 1);
  disk.open(folder, latest_file(), Disk::Mode::kWrite)->write(1000, "x");
  log(lease, 2);
  EXPECT_EQ(story(), "?> 1 | 0> 2");
}

TEST_F(Jobs, ADeletedFileLeavesNoJobToAnEarlierOne) {
  log(open(), 1);
  const Lease lease = open({.new_file = true});
  disk.remove(folder, latest_file());
  log(lease, 2);
  open({.new_file = true});
  disk.remove(folder, latest_file());
  log(lease, 3);
  EXPECT_EQ(story(), "job 1 | job 2 | 1> 3");
}

TEST_F(Jobs, OneBeginsAfterABacklogThatWasThereBeforeIt) {
  const Lease dead = open({.continues = ""});
  const Lease next = open({}, kDead);
  log(dead, 1);
  log(next, 2);
  EXPECT_EQ(story(), "> 1 job 2");
}

TEST_F(Jobs, OneBeginsAgainAfterABacklogThatCameAfterItsFile) {
  add_file("1000000000.host.000000");
  const std::string earlier = latest_file();
  const Lease next = open();
  log(open({.continues = earlier}), 1);
  log(next, 2);
  EXPECT_EQ(story(), "| job | 0> 1 job 2");
}

TEST_F(Jobs, EveryVersionRecordOfASubRunNamesItsParent) {
  {
    const Lease plain = open();
    const Lease sub_run = open({.parent = ".."});
    log(open({.new_file = true}), 1);
  }
  log(open({.parent = ".."}), 2);
  log(open(), 3);
  EXPECT_EQ(story(), "job | 0>^.. | 1>^.. 1 job^.. 2 | job 3");
}

}  // namespace
}  // namespace tfeventd::store
