// What a writer lets in: events, names, and bytes into memory.

#include <gmock/gmock.h>
#include <google/protobuf/text_format.h>

#include <random>

#include "check/event_check.h"
#include "queue/budget.h"
#include "tfeventd/events.pb.h"
#include "writer/activity.h"
#include "writer/names.h"

namespace tfeventd::writer {

using check::AudioTags;
using check::EventCheck;
using check::is_plain_scalar;
namespace {

using namespace std::string_literals;
using testing::HasSubstr;

// The verdict must not depend on the pieces that the bytes come in.
std::optional<std::string> check_event(std::string_view event, const EventCheck& check) {
  const auto verdict = check.event(Bytes(event));
  uint64_t last = 0;
  const Bytes::Fetch bytewise = [&](uint64_t at) {
    EXPECT_GE(at, std::exchange(last, at))
        << "what is written as it is checked cannot be read again";
    return event.substr(at, 1);
  };
  EXPECT_EQ(check.event(Bytes(&bytewise, event.size())), verdict);
  return verdict;
}

std::optional<std::string> check_event(std::string_view event) {
  AudioTags audio_tags;
  return check_event(event, {audio_tags, "run"});
}

std::string event_of(const std::string& text) {
  pb::Event event;
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(text, &event)) << text;
  return event.SerializeAsString();
}

std::string value_of(const std::string& text) {
  return event_of("summary { value { tag: 'x' " + text + " } }");
}

std::string audio_of(const std::string& dimensions) {
  return value_of("metadata { plugin_data { plugin_name: 'audio' } } tensor { tensor_shape { " +
                  dimensions + " } }");
}

TEST(EventCheck, AcceptsWhatRealFilesHold) {
  for (const std::string& event :
       {""s, event_of("file_version: 'brain.Event:2'"), value_of("simple_value: nan"),
        value_of("metadata { plugin_data { content: '\\377' } }"), value_of("histo {}"),
        event_of("summary { value { tag: 'é€😀é' } }"),
        value_of("histo { bucket: [1, 2] bucket_limit: [0, inf] }"), audio_of("dim {}"),
        audio_of("dim { size: 1 } dim { size: 2 }"), event_of("step: -1") + "\xfa\x07\x01\xff"}) {
    EXPECT_EQ(check_event(event), std::nullopt) << testing::PrintToString(event);
  }
}

TEST(EventCheck, NamesWhatWouldBreakALoader) {
  const std::string scalar = value_of("simple_value: 1");
  for (const auto& [event, cause] : std::initializer_list<std::pair<std::string, const char*>>{
           {scalar.substr(0, scalar.size() - 1), "does not parse"},
           {"\x00\x00"s, "does not parse"},
           {"\x7b\x7c", "does not parse"},  // A group.
           {"\x10" + std::string(9, '\xff') + "\x02", "does not parse"},
           {"\x08\x01", "`wall_time` has the wrong type"},
           {"\x2a\x05\x0a\x03\x0a\x01\xff", "`tag` is not UTF-8"},
           {"\x2a\x07\x0a\x05\x0a\x03\xed\xa0\x80", "`tag` is not UTF-8"},
           {event_of("wall_time: nan"), "`wall_time` is not finite"},
           {event_of("wall_time: -inf"), "`wall_time` is not finite"},
           {event_of("meta_graph_def: 'no protobuf'"), "`meta_graph_def` does not parse"},
           {event_of(R"(meta_graph_def: '\022\002\377\377')"), "`meta_graph_def` does not parse"},
           {value_of("histo { bucket: [1, 2] bucket_limit: 0 }"), "but 1 limits (tag \"x\")"},
           {audio_of("dim { size: 1 } dim {}"), "inner dimension"}}) {
    EXPECT_THAT(check_event(event).value_or("accepted"), HasSubstr(cause));
  }
}

TEST(EventCheck, ATagStaysAudioInItsRunThoughLaterEventsDoNotSaySo) {
  AudioTags audio_tags;
  const std::string empty = value_of("tensor { tensor_shape { dim { size: 1 } dim {} } }");
  EXPECT_EQ(check_event(empty, {audio_tags, "run"}), std::nullopt);
  EXPECT_EQ(check_event(audio_of("dim { size: 1 }"), {audio_tags, "run"}), std::nullopt);
  EXPECT_THAT(check_event(empty, {audio_tags, "run"}).value_or(""), HasSubstr("inner dimension"));
  EXPECT_EQ(check_event(empty, {audio_tags, "other"}), std::nullopt);
  EXPECT_EQ(check_event(empty, {audio_tags, "run", true}), std::nullopt);
}

TEST(EventCheck, ThePlainScalarShortcutAcceptsOnlyGoodEvents) {
  std::mt19937_64 random(1);
  AudioTags audio_tags;
  const EventCheck check{audio_tags, "run"};
  int accepted_after_damage = 0;
  for (int round = 0; round < 3000; ++round) {
    pb::Event event;
    event.set_wall_time(random() % 2 == 0 ? 1.7e9 : 1e308);
    event.set_step(static_cast<int64_t>(random() >> 1 >> random() % 64));
    event.mutable_summary()->add_value()->set_tag(std::string(1 + random() % 118, 't'));
    event.mutable_summary()->mutable_value(0)->set_simple_value(-1.5);
    const std::string good = event.SerializeAsString();
    ASSERT_TRUE(is_plain_scalar(good)) << event.DebugString();

    for (size_t at = 0; at < good.size(); ++at) {
      std::string damaged = good;
      damaged[at] = static_cast<char>(random());
      if (random() % 8 == 0) damaged.erase(random() % damaged.size(), 1);
      if (!is_plain_scalar(damaged)) continue;
      ++accepted_after_damage;
      ASSERT_EQ(check.event(Bytes(damaged)), std::nullopt) << testing::PrintToString(damaged);
      ASSERT_TRUE(event.ParseFromString(damaged));
      ASSERT_EQ(event.summary().value_size(), 1);
    }
  }
  EXPECT_GT(accepted_after_damage, 10'000);
}

const Settings kRules{.logdir = "/logs"};

// Where the run goes, or why it is refused.
std::string outcome(const std::string& open_text, uid_t user = ::geteuid()) {
  pb::Open open;
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(open_text, &open)) << open_text;
  try {
    return run_spec_for(open, {.uid = user}, kRules).folder.path();
  } catch (const Refused& refused) {
    return refused.what();
  }
}

std::string repeated(const std::string& text, int times) {
  return times == 0 ? "" : text + repeated(text, times - 1);
}

TEST(Names, ARunStaysUnderTheLogDirectory) {
  EXPECT_EQ(outcome("name: 'a//./b/'"), "/logs/a/b");
  EXPECT_EQ(outcome("name: 'lr=0.1 é/..x'"), "/logs/lr=0.1 é/..x");
  EXPECT_EQ(outcome("name: '" + repeated("a/", 32) + "'"), "/logs" + repeated("/a", 32));
  EXPECT_EQ(outcome("directory: '/data/tfevents/run'"), "/data/tfevents/run");
}

TEST(Names, EachRefusalNamesItsCause) {
  for (const auto& [open, cause] : std::initializer_list<std::pair<std::string, const char*>>{
           {"", "is empty"},
           {"name: '/a'", "is absolute"},
           {"name: 'a/../../b'", "leaves the log directory"},
           {"name: 'a/my.tfevents/b'", "contains \"tfevents\""},
           {"name: 'a\\000b'", "control character"},
           {"name: 'a\\033[2J'", "a\\x1b[2J"},
           {"name: '\\377'", "not UTF-8"},
           {"name: '" + std::string(256, 'a') + "'", "over 255 bytes"},
           {"name: '" + repeated(std::string(40, 'a') + "/", 25) + "'", "max_run_name_bytes"},
           {"name: '" + repeated("a/", 33) + "'", "max_run_name_levels"},
           {"name: 'a' suffix: '/../b'", "suffix"},
           {"name: 'a' suffix: '" + std::string(129, 's') + "'", "over 128 bytes"},
           {"directory: 'relative'", "no absolute path"},
           {"directory: '/data/tfevents/'", "contains \"tfevents\""}}) {
    EXPECT_THAT(outcome(open), HasSubstr(cause));
  }
  EXPECT_THAT(outcome("directory: '/data'", ::geteuid() + 1), HasSubstr("another user"));
}

TEST(Names, ASideFileStaysInItsRunsFolder) {
  const auto folder_of = [](const char* path) {
    pb::WriteSideFile request;
    request.set_path(path);
    return side_file_piece_for(Bytes(request.SerializeAsString()), kRules).folder;
  };
  EXPECT_EQ(folder_of("00001/words/tensors.tsv"), "00001/words");
  for (const char* path : {"", ".", "/etc/x", "../x", "events.out.tfevents.1"}) {
    EXPECT_THROW(folder_of(path), Refused) << path;
  }
}

TEST(DiskSpeed, IsSlowAfterThreeSlowWritesInARowButNotForAnOddOrALargeOne) {
  using namespace std::chrono_literals;
  DiskSpeed speed;
  for (int i = 0; i < 100; ++i) {
    ASSERT_FALSE(speed.add_write(100, i % 4 == 0 ? 50ms : 0ms));
    ASSERT_FALSE(speed.add_write(10 << 20, 50ms));
  }
  for (int i = 0; i < 2; ++i) speed.add_write(100, 2ms);
  EXPECT_TRUE(speed.add_write(100, 2ms));
  speed.add_write(100, 0ms);
  EXPECT_FALSE(speed.add_write(100, 0ms));
}

constexpr uint64_t kCapacity = 64 << 20;

TEST(Budget, StalledClientsHoldHalfAndThenEachGetsALittle) {
  using queue::Budget;
  Budget budget(kCapacity);
  {
    std::vector<Budget::Grant> held;
    while (budget.has_room(1 << 20)) held.push_back(budget.take(1 << 20));
    EXPECT_EQ(budget.used(), kCapacity / 2);
    EXPECT_EQ(budget.take(1 << 20).bytes(), Budget::kLeastBytes);
    EXPECT_EQ(budget.take(100).bytes(), 100);
  }
  EXPECT_EQ(budget.used(), 0U);
}

TEST(Budget, EachUserGetsOneWholeFrameBeyondItAtATime) {
  queue::Budget budget(kCapacity);
  auto first = budget.take_whole(2 * kCapacity, 1);
  EXPECT_TRUE(first);
  EXPECT_FALSE(budget.someone_waits());
  EXPECT_FALSE(budget.take_whole(2 << 20, 1));
  EXPECT_TRUE(budget.someone_waits());
  EXPECT_TRUE(budget.take_whole(1024, 1));
  EXPECT_TRUE(budget.take_whole(2 << 20, 2));
  first = {};
  EXPECT_TRUE(budget.take_whole(2 * kCapacity, 1));
}

}  // namespace
}  // namespace tfeventd::writer
