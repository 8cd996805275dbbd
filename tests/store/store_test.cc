#include "store/store.h"

#include <gmock/gmock.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <fstream>
#include <latch>
#include <random>

#include "os/fd.h"
#include "store/disk/posix_disk.h"
#include "store/fault_disk.h"
#include "store/file_name.h"
#include "store/side_file.h"
#include "support/temp_folder.h"
#include "support/waiting.h"

namespace tfeventd::store {
namespace {

namespace fs = std::filesystem;
using test::FaultDisk;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::Pair;

int error_of(const std::function<void()>& call) {
  try {
    call();
    return 0;
  } catch (const std::system_error& error) {
    return error.code().value();
  }
}

Slice records_of(size_t count, size_t payload_bytes) {
  Records records;
  records.grow(count * (payload_bytes + record::kOverheadBytes));
  for (size_t i = 0; i < count; ++i) records.add(std::string(payload_bytes, 'x'));
  return Slice(std::move(records));
}

std::chrono::system_clock::time_point at(int64_t microseconds) {
  return std::chrono::system_clock::time_point(std::chrono::microseconds(microseconds));
}

TEST(FileName, HasFixedWidths) {
  EXPECT_EQ(next_file_name("", at(5'000'007), "node", ".x"),
            "events.out.tfevents.0000000005.node.000007.x");
  EXPECT_EQ(
      next_file_name("events.out.tfevents.0000000005.node.000009.x", at(5'000'007), "node", ""),
      "events.out.tfevents.0000000005.node.000010");
}

TEST(FileName, ALateOneSortsRightAfterItsPlaceAndByItsJobsOpening) {
  for (const std::string& suffix :
       std::vector<std::string>{"", ".v2", "~", "é", std::string(128, 's')}) {
    const std::string place = next_file_name("", at(5), std::string(64, 'h'), suffix);
    const std::string first = late_file_name(place, at(100), suffix);
    const std::vector<std::string> names{place, first, late_file_name(first, at(100), suffix),
                                         late_file_name(place, at(200), suffix),
                                         next_file_name(first, at(5), std::string(64, 'h'), "")};
    EXPECT_EQ(std::ranges::adjacent_find(names, std::greater_equal()), names.end()) << suffix;
    EXPECT_TRUE(may_be_our_file(names[2]) && names[2].ends_with(suffix)) << names[2];
  }
}

TEST(FileName, SortsLastWhateverTheClockHostAndSuffix) {
  const std::vector<std::string> hosts = {"a", "a.b", "a-1", "a.000001", "z", "Z"};
  const std::vector<std::string> suffixes = {"", ".v2", "~", "0"};
  std::mt19937 random(1);
  std::vector<std::string> names = {"notes.txt", "events.out.tfevents.1700000001.a.999999",
                                    "events.out.tfevents.1700000000.zz.4711.0"};
  for (std::string latest = names[1]; names.size() < 500; latest = names.back()) {
    const auto seconds = 1'699'999'990 + names.size() / 3 + random() % 20;
    const auto clock = at(static_cast<int64_t>(seconds * 1'000'000 + random() % 1'000'000));
    names.push_back(next_file_name(latest_event_file(names), clock, hosts[random() % hosts.size()],
                                   suffixes[random() % suffixes.size()]));
    ASSERT_GT(names.back(), latest);
  }
}

TEST(Retention, ARunThatFloodsPushesOutOnlyItsOwnOldestCopies) {
  Retention retention(40'000);
  Retention::Copies quiet(retention);
  Retention::Copies flooding(retention);
  quiet.keep(records_of(1, 9000), 1);
  Slice latest;
  for (uint64_t events = 1; events <= 100; ++events) {
    flooding.keep(latest = records_of(1, 9000), events);
    ASSERT_LE(retention.used(), 40'000);
  }
  flooding.keep(records_of(1, 40'000), 101);

  const std::vector<Slice> kept = flooding.take_all();
  ASSERT_EQ(kept.size(), 3);
  EXPECT_EQ(kept.back().owner, latest.owner);
  for (const Slice& taken : kept) retention.give_back(taken);
  EXPECT_GT(retention.used(), 9000);
  quiet.forget_through(1);
  EXPECT_EQ(retention.used(), 0);
}

TEST(Unsynced, KeepsWhatWasWrittenDuringASync) {
  Retention retention(1 << 20);
  Unsynced unsynced(retention);
  unsynced.add_file("a", nullptr, true);
  unsynced.add_records(records_of(3, 10));
  const Unsynced::Snapshot snapshot = unsynced.snapshot();
  unsynced.add_file("a", nullptr, false);
  unsynced.add_records(records_of(2, 10));
  unsynced.mark_synced(snapshot);
  EXPECT_EQ(unsynced.snapshot().files.size(), 1);
  EXPECT_FALSE(unsynced.snapshot().folder);
  const Unsynced::Loss loss = unsynced.take_all();
  EXPECT_EQ(loss.kept_events, 2);
  EXPECT_EQ(loss.other_events, 0);
}

TEST(WriterThreads, ABurstsThreadsEndThoughTasksGoOn) {
  constexpr int kBurst = 8;
  static std::atomic<int> ended;
  ended = 0;
  struct CountsItsEnd {
    ~CountsItsEnd() { ++ended; }
  };
  std::latch all_at_once(kBurst);
  WriterThreads threads(std::chrono::milliseconds(200));
  for (int i = 0; i < kBurst; ++i) {
    threads.post([&] {
      thread_local const CountsItsEnd counted;
      all_at_once.arrive_and_wait();
    });
  }
  all_at_once.wait();
  test::wait_until("threads to end", [&] {
    threads.post([] {});
    return ended >= kBurst / 2;
  });
}

TEST(Replay, ChecksRecordsThatAreLargerThanItsBuffer) {
  FaultDisk disk;
  const Folder folder{"/logs", "run"};
  std::string bytes(records_of(4, 100'000).bytes);
  bytes[290'000] = 'y';
  const auto file = disk.open(folder, "file", Disk::Mode::kCreate);
  file->write(0, bytes);
  EXPECT_EQ(count_records(disk, folder, "file", 0, bytes.size()), 2);
}

TEST(Replay, CountsOnlyWholeRecordsInsideTheNotedWrite) {
  FaultDisk disk;
  const Folder folder{"/logs", "run"};
  const Slice records = records_of(4, 84);
  const auto file = disk.open(folder, "file", Disk::Mode::kCreate);
  file->write(0, records.bytes.substr(0, 399));
  EXPECT_EQ(count_records(disk, folder, "file", 0, 400), 3);
  EXPECT_EQ(count_records(disk, folder, "file", 100, 100), 1);
  EXPECT_EQ(count_records(disk, folder, "file", 400, 100), 0);
  EXPECT_EQ(count_records(disk, folder, "gone", 0, 400), 0);
}

struct SideFile : testing::Test {
  void write(SideFilePiece piece) {
    piece.torn_at = noted;
    files.write(run, piece,
                [this](auto&&, uint64_t offset, uint64_t, uint64_t) { noted = offset; });
  }
  void sync() {
    files.sync(run, [] {}, [](const std::string& name, std::error_code) { FAIL() << name; });
  }
  static SideFilePiece appended(std::string_view text) {
    return {.name = "config", .data = Bytes(text), .append_once = true};
  }

  const Folder run{"/logs", "run"};
  FaultDisk disk;
  Retention retention{1 << 20};
  SideFiles files{disk, retention};
  std::optional<uint64_t> noted;
};

TEST_F(SideFile, AppearsWholeAndTakesEachPieceTwice) {
  const SideFilePiece first{"sub", "t.tsv", Bytes("abc"), 0, 7};
  const SideFilePiece last{"sub", "t.tsv", Bytes("def"), 3, 7, true};
  EXPECT_EQ(error_of([&] { write(last); }), ENODATA);
  write(first);
  write(first);
  EXPECT_FALSE(disk.contents().contains("/logs/run/sub/t.tsv"));
  write(last);
  write(last);
  EXPECT_THAT(disk.after_power_cut(), ElementsAre(Pair("/logs/run/sub/t.tsv", "abcdef")));
}

TEST_F(SideFile, IsWholeAndDurableAfterASyncWhicheverCallFails) {
  std::string expected;
  for (int failing = 0, calls = 1; failing < calls; ++failing) {
    const std::string entry = "entry " + std::to_string(failing) + "\n";
    const SideFilePiece whole{.name = entry, .data = Bytes("new"), .last = true};
    calls = 0;
    noted.reset();
    disk.set_hook([&](FaultDisk::Call& call) {
      call.bytes = (call.bytes + 1) / 2;
      return calls++ == failing ? EIO : 0;
    });
    for (const auto& step : std::initializer_list<std::function<void()>>{
             [&] { write(whole); }, [&] { write(appended(entry)); }, [&] { sync(); }}) {
      if (error_of(step) != 0) step();
    }
    disk.set_hook({});
    FaultDisk::Contents left = disk.after_power_cut();
    ASSERT_EQ(left["/logs/run/config"], expected += entry) << "call " << failing;
    ASSERT_EQ(left["/logs/run/" + entry], "new") << "call " << failing;
    ASSERT_EQ(retention.used(), 0);
  }
}

TEST_F(SideFile, AnAppendThatAKillCutOffIsMadeAgainInItsPlace) {
  disk.open(run, "config", Disk::Mode::kCreate)->write(0, "one\ntw");
  noted = 4;
  write(appended("two\n"));
  write(appended("two\n"));
  EXPECT_EQ(disk.contents()["/logs/run/config"], "one\ntwo\n");
}

TEST_F(SideFile, AnEmbeddingTakesThePlaceOfItsNamesakeWhicheverCallFails) {
  const auto entry = [](const std::string& name, const std::string& rest) {
    return "embeddings {\n  tensor_name: \"" + name + "\"\n" + rest + "}\n";
  };
  const auto list = [&](const std::string& text) {
    noted.reset();
    write({.name = "projector_config.pbtxt", .data = Bytes(text), .append_once = true});
  };
  const std::string plain = entry("a:1", "");
  const std::string with_sprite = entry("a:1", "  sprite {\n  }\n");
  for (const std::string& text : {entry("a:10", ""), with_sprite, entry("b:1", "")}) list(text);
  for (int failing = 0, calls = 1; failing < calls; ++failing) {
    list(plain);
    list(plain);
    const std::string labels = "labels " + std::to_string(failing);
    write({.name = labels, .data = Bytes("new"), .last = true});
    calls = 0;
    disk.set_hook([&](FaultDisk::Call&) { return calls++ == failing ? EIO : 0; });
    if (error_of([&] { list(with_sprite); }) != 0) list(with_sprite);
    ASSERT_EQ(disk.after_power_cut()["/logs/run/" + labels], "new") << "call " << failing;
    if (error_of([&] { sync(); }) != 0) sync();
    disk.set_hook({});
    ASSERT_EQ(disk.after_power_cut()["/logs/run/projector_config.pbtxt"],
              entry("a:10", "") + with_sprite + entry("b:1", ""))
        << "call " << failing;
  }
}

// Either one call fails, or every call from there on, as when the daemon is killed.
TEST_F(SideFile, AMountThatCannotRenameLosesNoEntryWhicheverCallFails) {
  const auto entry = [](const std::string& name, const std::string& rest) {
    return "embeddings {\n  tensor_name: \"" + name + "\"\n" + rest + "}\n";
  };
  const std::string replacement = entry("b", "  metadata_path: \"m\"\n");
  for (const int failures : {1, 1000}) {
    for (int failing = 0, calls = 1; failing < calls; ++failing) {
      FaultDisk bucket;
      const auto list = [&](const std::string& text) {
        SideFiles(bucket, retention)
            .write({.root = "/logs", .mount = Mount::kFuse},
                   {.name = "projector_config.pbtxt", .data = Bytes(text), .append_once = true},
                   [](auto&&...) {});
      };
      for (const char* name : {"a", "b", "c"}) list(entry(name, ""));
      calls = 0;
      bucket.set_hook([&](FaultDisk::Call& call) {
        call.bytes = std::min<size_t>(call.bytes, 40);
        if (call.op == FaultDisk::Op::kRename) return ENOSYS;
        const int number = calls++;
        return number >= failing && number < failing + failures ? ENOSPC : 0;
      });
      error_of([&] { list(replacement); });
      bucket.set_hook(
          [](FaultDisk::Call& call) { return call.op == FaultDisk::Op::kRename ? ENOSYS : 0; });
      list(replacement);
      ASSERT_THAT(bucket.contents(),
                  ElementsAre(Pair("/logs/projector_config.pbtxt",
                                   entry("a", "") + replacement + entry("c", ""))))
          << failures << " from call " << failing;
    }
  }
}

// The minutes of a day in which a run that grows by 1 kB a minute is synced.
std::vector<int> minutes_of_syncs(Upload upload, uint64_t bytes) {
  const Clock::time_point began = Clock::now();
  SyncSpacing spacing(began);
  std::vector<int> minutes;
  for (int minute = 0; minute < 24 * 60; ++minute) {
    const auto now = began + std::chrono::seconds(60 * minute + 5);
    bytes += 1000;
    if (!spacing.is_due(upload, bytes, now)) continue;
    if (upload != Upload::kAtSync && SyncSpacing::ends_file(upload, bytes)) bytes = 0;
    spacing.synced(bytes, now);
    minutes.push_back(minute);
  }
  return minutes;
}

TEST(SyncSpacing, AMountThatUploadsAtACloseGetsOneWithinMinutesHoweverLargeTheFile) {
  for (const Upload upload : {Upload::kAtClose, Upload::kOnceLeftAlone}) {
    for (const uint64_t bytes : {1'000'000, 1'000'000'000}) {
      const std::vector<int> minutes = minutes_of_syncs(upload, bytes);
      EXPECT_THAT(minutes.size(), testing::AllOf(testing::Ge(144), testing::Le(170)));
      EXPECT_EQ(minutes.at(0), 0);
      for (size_t i = 1; i < minutes.size(); ++i) {
        ASSERT_LE(minutes[i] - minutes[i - 1], minutes[i] <= 10 ? 2 : 10) << minutes[i];
      }
    }
  }
}

TEST(SyncSpacing, AMountThatUploadsAtASyncGetsOneEveryTenMinutesOrAt100KilobytesASecond) {
  EXPECT_EQ(minutes_of_syncs(Upload::kAtSync, 1'000'000).size(), 144);
  EXPECT_EQ(minutes_of_syncs(Upload::kAtSync, 1'000'000'000).size(), 9);
}

class RealDisk : public testing::Test {
 protected:
  RealDisk() {
    fs::create_directories(root / "real" / "deep");
    fs::create_directories(outside);
  }

  int create_in(const std::string& relative) {
    return error_of([&] { disk.open({root, relative}, "file", Disk::Mode::kCreate); });
  }

  test::TempFolder folder;
  const fs::path root = folder.path() / "logs";
  const fs::path outside = folder.path() / "logs-outside";
  PosixDisk disk;
};

TEST_F(RealDisk, FollowsLinksThatStayInside) {
  fs::create_symlink("real", root / "relative");
  fs::create_symlink(root / "real", root / "absolute");
  fs::create_symlink("../../relative", root / "real" / "deep" / "up");
  fs::create_symlink("logs", folder.path() / "alias");
  for (const char* name : {"relative/new", "absolute/new", "real/deep/up/new"}) {
    EXPECT_EQ(disk.resolve({root, name}).path(), root / "real/new") << name;
    EXPECT_EQ(disk.resolve({folder.path() / "alias", name}).path(), root / "real/new") << name;
  }
  EXPECT_FALSE(fs::exists(root / "real/new"));
  EXPECT_EQ(create_in("absolute/new"), 0);
  EXPECT_EQ(create_in("relative/new"), EEXIST);
}

TEST_F(RealDisk, RefusesLinksThatLeadOutside) {
  fs::create_symlink(outside, root / "absolute");
  fs::create_symlink("../logs-outside", root / "relative");
  fs::create_symlink(outside / "missing", root / "dangling");
  fs::create_symlink("../absolute", root / "real" / "chain");
  fs::create_symlink(root / ".." / "logs-outside", root / "roundabout");
  for (const char* name : {"absolute", "relative/x", "dangling", "real/chain/x", "roundabout"}) {
    EXPECT_EQ(create_in(name), EXDEV) << name;
  }
  EXPECT_TRUE(fs::is_empty(outside));
}

TEST_F(RealDisk, NamesLoopsAndFilesInTheWay) {
  fs::create_symlink("loop", root / "loop");
  std::ofstream(root / "plain") << "text";
  EXPECT_EQ(create_in("loop/x"), ELOOP);
  EXPECT_EQ(create_in("plain/x"), ENOTDIR);
  EXPECT_THAT(disk.list({root, "missing/x"}), IsEmpty());
}

TEST_F(RealDisk, OpensOnlyRegularFiles) {
  std::ofstream(outside / "secret") << "text";
  fs::create_symlink(outside / "secret", root / "link");
  ASSERT_EQ(::mkfifo((root / "pipe").c_str(), 0600), 0);
  for (const char* name : {"link", "pipe", "real", "missing"}) {
    EXPECT_EQ(disk.open({root}, name, Disk::Mode::kWrite), nullptr) << name;
    EXPECT_EQ(disk.open({root}, name, Disk::Mode::kRead), nullptr) << name;
    EXPECT_EQ(disk.status({root}, name), std::nullopt) << name;
  }
}

TEST_F(RealDisk, AFolderThatCannotBeOpenedIsNotTakenForSynced) {
  rlimit usual{};
  ASSERT_EQ(::getrlimit(RLIMIT_NOFILE, &usual), 0);
  // Each limit lets one descriptor fewer be opened, so each folder on the way is the one to fail.
  // The highest comes first, since UBSan needs descriptors at its first look at a type.
  std::set<int> errors;
  const auto first_free = static_cast<rlim_t>(os::Fd(::dup(0)).get());
  for (rlim_t most = first_free + 7; most >= first_free; --most) {
    const rlimit few{most, usual.rlim_max};
    ::setrlimit(RLIMIT_NOFILE, &few);
    const int error = error_of([&] { disk.sync_folder({root, "real/deep"}); });
    ::setrlimit(RLIMIT_NOFILE, &usual);
    errors.insert(error);
    EXPECT_TRUE(error == EMFILE || most >= first_free + 4) << most - first_free << " descriptors";
  }
  EXPECT_THAT(errors, ElementsAre(0, EMFILE));
}

TEST_F(RealDisk, MakesFoldersAndFilesWithTheGivenUmask) {
  disk.open({root / "new", "run", 077}, "file", Disk::Mode::kCreate);
  EXPECT_EQ(fs::status(root / "new").permissions(), fs::perms(0700));
  EXPECT_EQ(fs::status(root / "new/run").permissions(), fs::perms(0700));
  EXPECT_EQ(fs::status(root / "new/run/file").permissions(), fs::perms(0600));
}

}  // namespace
}  // namespace tfeventd::store
