#include "reading/event_reader.h"

#include <gmock/gmock.h>
#include <google/protobuf/text_format.h>

#include <cmath>
#include <fstream>
#include <random>

#include "reading/log_directory.h"
#include "record/record.h"
#include "summary/message.h"
#include "support/temp_folder.h"
#include "tfeventd/events.pb.h"

namespace tfeventd::reading {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;
using Numbers = std::vector<std::optional<double>>;
using Events = std::vector<std::string>;
using Steps = std::vector<int64_t>;

const std::string kScalars = "metadata { plugin_data { plugin_name: 'scalars' } } ";

std::string event_of(const std::string& text) {
  pb::Event event;
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(text, &event));
  return event.SerializeAsString();
}

std::string event_with(const std::string& value, int64_t step = -7) {
  return event_of("wall_time: 1.5 step: " + std::to_string(step) + " summary { value { tag: 't' " +
                  value + " } }");
}

// What `collect` makes of the run that has these files.
auto read(const std::vector<Events>& files, const auto& collect) {
  const test::TempFolder folder;
  for (size_t i = 0; i < files.size(); ++i) {
    std::string bytes;
    for (const std::string& event : files[i]) record::append(bytes, event);
    std::ofstream(folder.path() / ("tfevents." + std::to_string(i)), std::ios::binary) << bytes;
  }
  const Patterns all;
  const Listener listener;
  const Folder run = list_run(folder.path());
  ValueReader reader(run, all, listener);
  return collect(reader);
}

// The scalars of a run whose only tag has these values.
Numbers numbers_in(std::initializer_list<std::string> values) {
  Events events;
  for (const std::string& value : values) events.push_back(event_with(value));
  return read({events}, [](ValueReader& reader) {
    Numbers numbers;
    while (const Reading* reading = reader.next_value()) {
      if (reading->series->kind == Kind::kScalar && reading->is_point())
        numbers.push_back(reading->number);
    }
    return numbers;
  });
}

Numbers tensor(const std::string& fields) {
  return numbers_in({kScalars + "tensor { " + fields + " }"});
}

TEST(ValueReader, GivesEachValueOfAnEventWithItsSeries) {
  const std::string event = event_with(
      "simple_value: 0 } value { tag: 'h' histo {} } value { node_name: 'u' simple_value: 2");
  using Seen = std::tuple<std::string, size_t, int64_t, double, std::optional<double>>;
  const auto collect = [](ValueReader& reader) {
    std::vector<Seen> all;
    while (const Reading* r = reader.next_value()) {
      all.emplace_back(r->series->tag, r->series->index, r->step, r->wall_time, r->number);
    }
    return all;
  };
  EXPECT_THAT(read({{"", event}}, collect),
              ElementsAre(Seen("t", 0, -7, 1.5, 0.0), Seen("h", 1, -7, 1.5, std::nullopt),
                          Seen("u", 2, -7, 1.5, 2.0)));
}

TEST(ValueReader, ReadsEveryRealType) {
  const std::vector<std::pair<std::string, double>> cases = {
      {"DT_FLOAT float_val: 0.1", 0.1F},
      {"DT_FLOAT tensor_content: '\\0\\0\\300\\77'", 1.5},
      {"DT_DOUBLE double_val: 0.1 tensor_shape { dim { size: 1 } dim { size: 1 } }", 0.1},
      {"DT_INT8 int_val: -3", -3},
      {"DT_INT16 tensor_content: '\\376\\377'", -2},
      {"DT_INT32 int_val: -70000", -70000},
      {"DT_INT64 int64_val: -5000000000", -5e9},
      {"DT_UINT8 int_val: 255", 255},
      {"DT_UINT16 int_val: 65535", 65535},
      {"DT_UINT32 uint32_val: 4000000000", 4e9},
      {"DT_UINT64 uint64_val: 10000000000000000000", 1e19},
      {"DT_BOOL bool_val: true", 1},
      {"DT_BFLOAT16 half_val: 0xbfc0", -1.5},
      {"DT_HALF half_val: 0xbe00", -1.5},
      {"DT_HALF half_val: 0x3fc00000", 1.5},
      {"DT_HALF half_val: 1", std::ldexp(1, -24)},
      {"DT_HALF half_val: 0x7c00", HUGE_VAL},
  };
  for (const auto& [fields, number] : cases) {
    EXPECT_THAT(tensor("dtype: " + fields), ElementsAre(number)) << fields;
  }
}

TEST(ValueReader, MarksAValueThatIsNotOneNumber) {
  for (const std::string fields :
       {"DT_STRING string_val: 'a'", "DT_FLOAT", "DT_FLOAT float_val: [1, 2]",
        "DT_INT32 int_val: [1, 2]", "DT_FLOAT tensor_content: 'abc'",
        "DT_FLOAT float_val: 1 tensor_shape { dim { size: 2 } }"}) {
    EXPECT_THAT(tensor("dtype: " + fields), ElementsAre(std::nullopt)) << fields;
  }
}

TEST(ValueReader, TheFirstValueOfATagDecides) {
  const std::string bare = "tensor { dtype: DT_FLOAT float_val: 3 }";
  const std::string text = "metadata { plugin_data { plugin_name: 'text' } } ";
  EXPECT_THAT(numbers_in({kScalars + bare, bare, text + bare}), ElementsAre(3, 3, 3));
  EXPECT_THAT(numbers_in({kScalars, bare}), ElementsAre(3));
  EXPECT_THAT(numbers_in({"simple_value: 1", bare}), ElementsAre(1, 3));
  EXPECT_THAT(numbers_in({bare, kScalars + bare}), IsEmpty());
  EXPECT_THAT(numbers_in({text + bare, "simple_value: 1"}), IsEmpty());
  EXPECT_THAT(numbers_in({"image {}", "simple_value: 1"}), IsEmpty());
}

// The second takes the short cut for plain scalars.
TEST(StoredEvent, DamagedEventsAreRefusedOrReadAsProtobufReadsThem) {
  const google::protobuf::LogSilencer silencer;
  std::mt19937 random(1);
  summary::StoredEvent stored;
  for (const std::string& whole : {event_with(kScalars + "tensor { dtype: DT_INT32 int_val: 300 }"),
                                   event_with("simple_value: 2", 300)}) {
    EXPECT_THROW(stored.decode(whole.substr(0, whole.size() - 1)), summary::Malformed);
    for (int round = 0; round < 5000; ++round) {
      std::string bytes = whole;
      bytes[random() % bytes.size()] = static_cast<char>(random() % 128);
      pb::Event event;
      try {
        stored.decode(bytes);
      } catch (const summary::Malformed&) {
        continue;
      }
      if (!event.ParseFromString(bytes) || event.has_graph_def()) continue;
      EXPECT_EQ(stored.step, event.step());
      ASSERT_LE(stored.values.size(), event.summary().value().size());
      if (stored.values.empty() || event.summary().value(0).tag().empty()) continue;
      EXPECT_EQ(stored.values[0].tag, event.summary().value(0).tag());
      EXPECT_EQ(stored.values[0].simple, event.summary().value(0).simple_value());
    }
  }
}

TEST(StoredEvent, ReadsAPlainScalarOfAnyStepAndTagLength) {
  summary::StoredEvent stored;
  for (const int64_t step : Steps{0, 1, 127, 128, 1 << 21, INT64_MAX, -1}) {
    for (size_t length = 1; length < 140; ++length) {
      pb::Event plain;
      ASSERT_TRUE(plain.ParseFromString(event_with("simple_value: 0.5", step)));
      plain.mutable_summary()->mutable_value(0)->set_tag(std::string(length, 't'));
      const std::string bytes = plain.SerializeAsString();
      stored.decode(bytes);
      EXPECT_EQ(std::tuple(stored.step, stored.wall_time, stored.values.at(0).tag.size(),
                           stored.values.at(0).simple),
                std::tuple(step, 1.5, length, 0.5F));
    }
  }
}

}  // namespace
}  // namespace tfeventd::reading
