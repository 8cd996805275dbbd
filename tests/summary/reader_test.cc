#include <tfeventd/events.pb.h>
#include <tfeventd/reader.h>
#include <tfeventd/summary.h>
#include <unistd.h>

#include <fstream>
#include <numeric>
#include <random>

#include "record/record.h"
#include "summary/refused.h"

namespace tfeventd {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;

class Reading : public testing::Test {
 protected:
  void SetUp() override { fs::create_directory(run_); }
  void TearDown() override { fs::remove_all(run_); }

  void append(std::string_view bytes) {
    std::ofstream(run_ / file_, std::ios::app | std::ios::binary) << bytes;
  }

  void log_event(const std::string& serialized) {
    std::string bytes;
    record::append(bytes, serialized);
    append(bytes);
  }

  static std::string event_of(const Summary& summary, int64_t step) {
    pb::Event event;
    event.set_wall_time(100.5);
    event.set_step(step);
    EXPECT_TRUE(event.mutable_summary()->ParseFromString(summary.serialized()));
    return event.SerializeAsString();
  }

  void log(const Summary& summary, int64_t step = 0) { log_event(event_of(summary, step)); }

  Reader reader() {
    return Reader(run_, {[this](std::string_view words) { warnings_.emplace_back(words); }});
  }

  // The summary's first value, read back from a file of its own.
  Value stored(const Summary& summary) {
    fs::remove(run_ / file_);
    log(summary);
    return reader().next().value();
  }

  std::vector<int64_t> steps(std::string_view tag) {
    std::vector<int64_t> all;
    for (const auto& point : reader().read<float>(tag)) all.push_back(point.step);
    return all;
  }

  template <class T>
  void expect_survives(const std::vector<T>& elements) {
    const Tensor tensor = stored(Summary::tensor("t", {elements, {1, 2}})).template as<Tensor>();
    EXPECT_EQ(tensor.shape, (Shape{1, 2}));
    EXPECT_EQ(tensor.values<T>(), elements);
  }

  const fs::path run_ = fs::temp_directory_path() / ("reader-test-" + std::to_string(getpid()));
  std::string file_ = "events.out.tfevents.1";
  std::vector<std::string> warnings_;
};

TEST_F(Reading, TensorsOfEveryTypeSurvive) {
  expect_survives<int8_t>({-128, 127});
  expect_survives<int16_t>({-32768, 1});
  expect_survives<int32_t>({INT32_MIN, INT32_MAX});
  expect_survives<int64_t>({INT64_MIN, INT64_MAX});
  expect_survives<uint8_t>({0, 255});
  expect_survives<uint16_t>({0, 65535});
  expect_survives<uint32_t>({0, UINT32_MAX});
  expect_survives<uint64_t>({0, UINT64_MAX});
  expect_survives<float>({-0.1F, 1e30F});
  expect_survives<double>({-0.1, 1e300});
  expect_survives<std::complex<float>>({{1, 2}, {3, 4}});
  expect_survives<std::complex<double>>({{1, 2}, {3, 4}});
  expect_survives<std::string>({"", std::string("\xff\0", 2)});
  const std::array truths{true, false};
  EXPECT_THAT(stored(Summary::tensor("t", truths)).as<Tensor>().values<bool>(), ElementsAre(1, 0));
  const std::array halves{BFloat16{0x4974}};
  EXPECT_EQ(stored(Summary::tensor("t", halves)).as<Tensor>().values<BFloat16>()[0].bits, 0x4974);
}

TEST_F(Reading, AnEmptyTensorForANamedPluginKeepsItsShape) {
  for (const DType dtype : {DType::kFloat32, DType::kInt64, DType::kUint8, DType::kString}) {
    const Summary summary = Summary::tensor("t", {nullptr, dtype, {0, 3}}, {.plugin = "tensor"});
    EXPECT_EQ(stored(summary).as<Tensor>(), (Tensor{dtype, {0, 3}}));
  }
}

TEST_F(Reading, AnyStridesGiveTheElementsInRowMajorOrder) {
  std::vector<int32_t> memory(1001);
  std::iota(memory.begin(), memory.end(), -500);
  std::mt19937 random(1);
  const auto pick = [&](int low, int high) -> int64_t {
    return std::uniform_int_distribution(low, high)(random);
  };
  for (int round = 0; round < 300; ++round) {
    const Shape shape{pick(1, 3), pick(1, 3), pick(1, 3)};
    const Shape steps{pick(-9, 9), pick(-3, 3), pick(-1, 2)};
    std::vector<int32_t> expected;
    for (int64_t i = 0; i < shape[0]; ++i) {
      for (int64_t j = 0; j < shape[1]; ++j) {
        for (int64_t k = 0; k < shape[2]; ++k) {
          expected.push_back(static_cast<int32_t>(i * steps[0] + j * steps[1] + k * steps[2]));
        }
      }
    }
    const TensorView view(&memory[500], DType::kInt32, shape,
                          {4 * steps[0], 4 * steps[1], 4 * steps[2]});
    EXPECT_EQ(stored(Summary::tensor("t", view)).as<Tensor>().values<int32_t>(), expected);
    EXPECT_EQ(Summary::histogram("t", view).serialized(),
              Summary::histogram("t", expected).serialized());
  }
}

TEST_F(Reading, MetadataAndLabelsSurvive) {
  const Metadata metadata{"Name", "Words", {"a", "b:c"}};
  EXPECT_EQ(stored(Summary::scalar("t", 1, metadata)).metadata(), metadata);
  EXPECT_EQ(stored(Summary::tensor("t", {1, 2}, {metadata})).metadata(), metadata);

  const Value scalar = stored(Summary::tensor("t", TensorView::of(INT64_MAX), {metadata}));
  EXPECT_THAT(scalar.metadata().labels, ElementsAre("a", "b:c", "tf_summary_type:scalar"));
  EXPECT_EQ(scalar.kind(), Kind::kScalar);
  EXPECT_EQ(scalar.as<int64_t>(), INT64_MAX);
}

TEST_F(Reading, AnUnsignedScalarIsReadExactlyOrNotAtAll) {
  const auto counter = [&](uint64_t n) { return stored(Summary::tensor("t", TensorView::of(n))); };
  for (const int64_t count : {(int64_t{1} << 53) + 1, INT64_MAX}) {
    EXPECT_EQ(counter(static_cast<uint64_t>(count)).as<int64_t>(), count);
  }
  EXPECT_WRONG_TYPE(counter(uint64_t{1} << 63).as<int64_t>(), "not an exact int64_t");
}

TEST_F(Reading, EachKindComesBackAsItWentIn) {
  const Histogram histogram{-1, 2, 7, 3, 9, {1, 2}, {3, 4}};
  EXPECT_EQ(stored(Summary::histogram_counts("t", histogram)).as<Histogram>(), histogram);
  const PrCurve curve{{1, 2}, {3, 4}, {5, 6}, {7, 8}, {0.5, 1}, {1, 0}};
  EXPECT_EQ(stored(Summary::pr_curve_counts("t", curve)).as<PrCurve>(), curve);
  const Layout layout{{"a", {{"lines", {"x", "y"}}, {"band", {"v", "l", "u"}, true}}, true}, {""}};
  EXPECT_EQ(stored(Summary::custom_scalars(layout)).as<Layout>(), layout);
  const std::vector<HParam> hparams{{"n", 0}, {"s", ""}, {"b", false}, {"lr", 0.1}};
  EXPECT_EQ(stored(Summary::hparams(hparams)).as<std::vector<HParam>>(), hparams);
  EXPECT_EQ(stored(Summary::text("t", "é")).as<std::string>(), "é");

  const std::vector<double> six(6);
  EXPECT_EQ(stored(Summary::mesh("t", {six, {2, 3}})).as<Tensor>().shape, (Shape{1, 2, 3}));
  const auto image = stored(Summary::image("t", {six, {2, 3}})).as<Image>();
  EXPECT_EQ(std::pair(image.width, image.height), std::pair(3, 2));
  EXPECT_EQ(stored(Summary::encoded_image("t", image.encoded)).as<Image>(), image);

  const auto audio = stored(Summary::audio("t", {six, {1, 3, 2}}, 8000)).as<Audio>();
  EXPECT_EQ(std::tuple(audio.sample_rate, audio.channels, audio.frames), std::tuple(8000, 2, 3));
  EXPECT_EQ(
      stored(Summary::audio("t", {six, {1, 3, 2}}, 8000, {.form = Form::kLegacy})).as<Audio>(),
      audio);
}

TEST_F(Reading, AHyperparameterMayBeAStringView) {
  constexpr std::string_view kAdam = std::string_view("adamw").substr(0, 4);
  EXPECT_THAT(stored(Summary::hparams({{"optimizer", kAdam}})).as<std::vector<HParam>>(),
              ElementsAre(HParam{"optimizer", "adam"}));
}

TEST_F(Reading, AGraphComesBackAsItWentIn) {
  Graph graph;
  graph.add({"a", "Input", {}, {{-1, 0, 3}, {}}});
  graph.add({"s/b", "Op", {"a:1"}, {}, {{"k", "v"}}, "gpu"});
  pb::Event event;
  event.set_graph_def(graph.serialized());
  log_event(event.SerializeAsString());
  EXPECT_EQ(reader().read<Graph>("__run_graph__").at(0).value.nodes(), graph.nodes());
}

TEST_F(Reading, TheWrongTypeIsAnErrorThatNamesBoth) {
  const Value scalar = stored(Summary::scalar("t", 0.5));
  EXPECT_WRONG_TYPE(scalar.as<Image>(),
                    "tag \"t\": the value at step 0 is of kind scalar, not Image");
  EXPECT_WRONG_TYPE(scalar.as<int64_t>(), "float32 0.500000, not an exact int64_t");
  EXPECT_WRONG_TYPE(scalar.as<Tensor>().values<double>(), "float32, not float64");
  EXPECT_WRONG_TYPE(stored(Summary::histogram("t", {1.0})).as<float>(), "histogram, not float");
  EXPECT_WRONG_TYPE(reader().read<Tensor>("t"), "histogram, not Tensor");
}

TEST_F(Reading, TuplesHoldTheStepsThatAllTagsHave) {
  log(Summary::scalar("a", 10), 1);
  log(Summary::merge({Summary::scalar("a", 20), Summary::text("b", "x")}), 2);
  log(Summary::text("b", "y"), 2);
  log(Summary::scalar("a", 21), 2);
  log(Summary::text("b", "z"), 3);
  const auto points = reader().read<float, std::string>("a", "b");
  ASSERT_EQ(points.size(), 2U);
  EXPECT_EQ(std::pair(points[0].step, points[0].wall_time), std::pair(int64_t{2}, 100.5));
  EXPECT_EQ(points[0].value, std::tuple(20, "x"));
  EXPECT_EQ(points[1].value, std::tuple(21, "y"));
  EXPECT_THAT(reader().tags(), ElementsAre("a", "b"));
}

TEST_F(Reading, AResumedRunHidesItsAbandonedSteps) {
  for (int step = 0; step < 4; ++step) log(Summary::scalars({"a", "b"}, {1, 2}), step);
  file_ = "events.out.tfevents.2";
  pb::Event start;
  start.set_step(2);
  start.mutable_session_log()->set_status(pb::SessionLog::START);
  log_event(start.SerializeAsString());
  log(Summary::scalar("a", 3), 2);
  EXPECT_THAT(steps("a"), ElementsAre(0, 1, 2));
  EXPECT_THAT(steps("b"), ElementsAre(0, 1));
  EXPECT_EQ(reader().scalars().at(1).second.size(), 2U);
}

TEST_F(Reading, DamageIsSkippedWithAWarning) {
  log(Summary::scalar("a", 1), 1);
  append(std::string(100, '\0'));
  log_event("\xff");
  log(Summary::scalar("a", 1), 2);
  append("torn");
  EXPECT_THAT(steps("a"), ElementsAre(1, 2));
  EXPECT_THAT(warnings_, ElementsAre(HasSubstr("100 bytes at offset"), HasSubstr("no event"),
                                     HasSubstr("cut short")));
}

TEST_F(Reading, AMissingPathOrTagIsNamed) {
  EXPECT_REFUSED(reader(), "has no event file");
  EXPECT_THAT(refusal([&] { Reader(run_ / "gone"); }, Error::Code::kSystem), HasSubstr("gone"));
  log(Summary::scalar("loss", 1));
  EXPECT_REFUSED(reader().read<float>("lost"), "tag \"lost\": not in");
}

template <class... T>
int count_decodable(const Value& value) {
  const auto decodes = [&]<class One>(One*) {
    try {
      value.as<One>();
      return 1;
    } catch (const Error&) {
      return 0;
    }
  };
  return (decodes(static_cast<T*>(nullptr)) + ...);
}

TEST_F(Reading, AlteredBytesGiveAValueOrAnError) {
  const std::vector<float> six(6);
  std::mt19937 random(1);
  for (const Summary& summary :
       {Summary::tensor("t", TensorView::of(7)), Summary::histogram("t", six),
        Summary::audio("t", six, 1), Summary::text("t", "x"), Summary::hparams({{"a", 1}}),
        Summary::pr_curve("t", six, six, {.thresholds = 2}), Summary::image("t", {six, {2, 3}}),
        Summary::custom_scalars({{"a", {{"b", {"c"}}}}})}) {
    for (int round = 0; round < 300; ++round) {
      std::string event = event_of(summary, 1);
      event[random() % event.size()] = static_cast<char>(random());
      log_event(event);
    }
  }
  int decoded = 0;
  for (Reader all = reader(); const auto value = all.next();) {
    decoded += count_decodable<double, int64_t, Histogram, Image, Audio, std::string, PrCurve,
                               std::vector<HParam>, Layout, Graph, Tensor>(*value);
  }
  EXPECT_GT(decoded, 1000);
  EXPECT_GT(warnings_.size(), 100U);
}

}  // namespace
}  // namespace tfeventd
