#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <csignal>
#include <fstream>
#include <protozero/pbf_writer.hpp>
#include <random>

#include "reading/index/queries.h"
#include "reading/index/sample.h"
#include "reading/log_directory.h"
#include "reading/run_summary.h"
#include "reading/scalars.h"
#include "record/record.h"
#include "support/temp_folder.h"
#include "support/waiting.h"

namespace tfeventd::reading::indexing {
namespace {

namespace fs = std::filesystem;
namespace schema = summary::schema;
using namespace std::chrono_literals;
using testing::HasSubstr;

// With the number's bits, so that a NaN equals itself.
using Points = std::vector<std::tuple<int64_t, double, uint64_t>>;

Points points_of(const std::vector<Dot>& dots) {
  Points points;
  for (const Dot& dot : dots) {
    points.emplace_back(dot.step, dot.wall_time, std::bit_cast<uint64_t>(dot.number));
  }
  return points;
}

bool has_step(const std::vector<Dot>& dots, int64_t step) {
  return std::ranges::find(dots, step, &Dot::step) != dots.end();
}

// The bytes of an event file, in which each record takes a second.
class Log {
 public:
  explicit Log(double clock = 1000) : clock_(clock) {
    add(0, [](auto& event) { event.add_string(schema::event::kFileVersion, "brain.Event:2"); });
  }

  void log(int64_t step, double number, const std::string& tag = "loss") {
    add(step, [&](auto& event) {
      protozero::pbf_writer values(event, schema::event::kSummary);
      protozero::pbf_writer value(values, schema::values::kValue);
      value.add_string(schema::value::kTag, tag);
      value.add_float(schema::value::kSimpleValue, static_cast<float>(number));
    });
  }

  void purge(int64_t step) {
    add(step, [](auto& event) {
      protozero::pbf_writer(event, schema::event::kSessionLog)
          .add_enum(schema::session_log::kStatus, schema::session_log::kStart);
    });
  }

  double clock() const { return clock_; }

  std::string bytes;

 private:
  void add(int64_t step, const auto& fill) {
    payload_.clear();
    protozero::pbf_writer event(payload_);
    event.add_double(schema::event::kWallTime, clock_++);
    event.add_int64(schema::event::kStep, step);
    fill(event);
    record::append(bytes, payload_);
  }

  double clock_;
  std::string payload_;
};

Log rising(int64_t steps, double factor = 1) {
  Log job;
  for (int64_t step = 0; step < steps; ++step) job.log(step, factor * static_cast<double>(step));
  return job;
}

class IndexTest : public testing::Test {
 protected:
  fs::path file(const std::string& run, size_t number = 0) const {
    return logs_ / run / ("events.out.tfevents." + std::to_string(number));
  }

  void append(const std::string& run, std::string_view bytes, size_t number = 0) const {
    fs::create_directories(logs_ / run);
    std::ofstream(file(run, number), std::ios::binary | std::ios::app) << bytes;
  }

  Index::Options options(size_t detail = 100) const {
    return {.roots = {{"", logs_}}, .cache = cache_, .detail = detail, .follows = false};
  }

  static std::unique_ptr<Index> filled(const Index::Options& options) {
    auto index = std::make_unique<Index>(options);
    index->refresh();
    return index;
  }

  // It reads in slices, unlike the others.
  std::unique_ptr<Index> uncached(size_t detail = 100) const {
    Index::Options given = options(detail);
    given.cache.clear();
    given.slice_bytes = 20'000;
    return filled(given);
  }

  // What the plain reader shows.
  Points shown(const std::string& run) const {
    const Folder folder = list_run(logs_ / run);
    const Folder* const only = &folder;
    const auto curves = read_scalars({&only, 1}, Patterns(std::vector<std::string>{"loss"}), {});
    Points points;
    for (const Curve& curve : curves[0]) {
      for (const auto& [step, wall_time, number] : curve.points) {
        points.emplace_back(step, wall_time, std::bit_cast<uint64_t>(number));
      }
    }
    return points;
  }

  void expect_true_sample(const Points& served, const std::string& run, size_t most) const {
    const Points all = shown(run);
    ASSERT_EQ(served.size(), std::min(most, all.size()));
    auto stored = all.begin();
    for (const auto& point : served) {
      stored = std::find(stored, all.end(), point);
      ASSERT_NE(stored++, all.end()) << "step " << std::get<0>(point);
    }
    if (all.empty()) return;
    EXPECT_EQ(served.front(), all.front());
    EXPECT_EQ(served.back(), all.back());
  }

  std::vector<fs::path> cache_files() const { return {fs::directory_iterator(cache_), {}}; }

  test::TempFolder folder_;
  const fs::path logs_ = folder_.path() / "logs";
  const fs::path cache_ = folder_.path() / "cache/index";
};

TEST_F(IndexTest, SpikesAndNansAreServedWhereverTheyLie) {
  for (unsigned seed = 0; seed < 150; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const auto below = [&](int64_t end) { return static_cast<int64_t>(random() % end); };
    const int64_t length = 8 + below(int64_t{2} << below(16));
    const size_t detail = std::array{30, 100, 1000}[below(3)];
    const double noise = std::array{0.0, 1e-3, 0.1}[below(3)];
    const double fall = std::array{0.0, 3.0, -3.0}[below(3)];
    // On a long fall, a spike is neither the greatest nor the least of its curve.
    const double height = length > 1000 ? 2 : 20;
    std::map<int64_t, double> unusual;
    const int64_t third = length / 3;
    for (const int64_t start : {int64_t{0}, length - third}) {
      unusual[below(4) == 0 ? start + below(2) : start + below(third)] =
          below(2) ? height : -height;
    }
    unusual[below(length)] = HUGE_VAL;
    unusual[below(length)] = NAN;

    Log job;
    std::normal_distribution<double> normal;
    for (int64_t step = 0; step < length; ++step) {
      const double share = static_cast<double>(step) / static_cast<double>(length);
      job.log(step, -fall * share + noise * normal(random) +
                        (unusual.contains(step) ? unusual[step] : 0));
    }
    fs::remove_all(logs_);
    append("run", job.bytes);
    const auto index = uncached(detail);
    const std::vector<Dot> served = curve(*index, "run", "loss", detail);
    expect_true_sample(points_of(served), "run", detail);
    for (const auto& [step, what] : unusual) {
      EXPECT_TRUE(has_step(served, step)) << what << " at " << step << " of " << length;
    }
    const auto first =
        std::ranges::find_if(unusual, [](auto one) { return !std::isfinite(one.second); });
    EXPECT_EQ(index->find("run")->run->find("loss")->facts.nan_step, first->first);
    EXPECT_EQ(points_of(whole_curve(*index, "run", "loss")), shown("run"));
  }
}

TEST_F(IndexTest, ANoisyCurveStaysAnEvenSampleAndNoBand) {
  std::mt19937 random(1);
  std::normal_distribution<double> normal;
  Log job;
  for (int64_t step = 0; step < 100'000; ++step) job.log(step, normal(random));
  append("run", job.bytes);
  const std::vector<Dot> served = curve(*uncached(1000), "run", "loss", 1000);
  double squares = 0;
  int64_t odd = 0;
  for (size_t at = 1; at < served.size(); ++at) {
    squares += served[at].number * served[at].number;
    odd += served[at].step % 2;
    EXPECT_LT(served[at].step - served[at - 1].step, 400);
  }
  EXPECT_NEAR(squares / 1000, 1, 0.25);
  EXPECT_NEAR(odd, 500, 60);
}

TEST_F(IndexTest, HundredsOfSpikesAreAllServed) {
  Log job;
  for (int64_t step = 0; step < 50'000; ++step) {
    job.log(step, step % 250 == 100 ? 9 : 0.01 * std::sin(step));
  }
  append("run", job.bytes);
  const std::vector<Dot> served = curve(*uncached(1000), "run", "loss", 1000);
  EXPECT_EQ(std::ranges::count(served, 9.0, &Dot::number), 200);
}

TEST_F(IndexTest, AnIndexThatGrewLiveServesWhatANewOneDoes) {
  constexpr size_t kDetail = 40;
  for (unsigned seed = 0; seed < 60; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const auto below = [&](int64_t end) { return static_cast<int64_t>(random() % end); };
    std::vector<Log> jobs;
    int64_t reached = 0;
    double began = 1000;
    for (int64_t left = 1 + below(4); left > 0; --left) {
      if (!jobs.empty() && below(4) > 0) began = jobs.back().clock() + 10;  // Else side by side.
      Log& job = jobs.emplace_back(began += 0.25);
      int64_t step = below(4) == 0 ? 0 : below(reached + 1);
      if (below(4) == 0) job.purge(step);
      for (const int64_t end = step + 1 + below(int64_t{2} << below(12)); step < end; ++step) {
        job.log(step,
                below(500) == 0 ? NAN : static_cast<double>(below(200) == 0 ? 9000 : below(100)));
        if (step % 50 == 0) job.log(step, 1, "rare");
      }
      reached = step;
    }

    fs::remove_all(logs_);
    auto live = filled(options(kDetail));
    std::vector<size_t> written(jobs.size());
    for (size_t number = 0; number < jobs.size();) {
      // Mostly in order, and cut anywhere.
      const size_t turn =
          below(4) == 0 ? number + below(std::ssize(jobs) - static_cast<int64_t>(number)) : number;
      const std::string& bytes = jobs[turn].bytes;
      const std::string piece = bytes.substr(written[turn], 1 + below(std::ssize(bytes)) / 2);
      if (!piece.empty()) append("run", piece, turn);
      written[turn] += piece.size();
      while (number < jobs.size() && written[number] == jobs[number].bytes.size()) ++number;
      if (below(8) == 0) {
        live.reset();
        live = filled(options(kDetail));
      }
      live->refresh();
      const auto fresh = uncached(kDetail);
      for (const char* tag : {"loss", "rare"}) {
        ASSERT_EQ(points_of(curve(*live, "run", tag, 0)), points_of(curve(*fresh, "run", tag, 0)));
      }
    }
    expect_true_sample(points_of(curve(*live, "run", "loss", 0)), "run", kDetail);
    const RunSummary summary = Summarizer(Patterns(), {}).update(list_run(logs_ / "run"));
    const ServedRun served = *live->find("run");
    for (const TagSummary& tag : summary.tags) {
      const IndexedTag::Facts& facts = served.run->find(tag.tag)->facts;
      EXPECT_EQ(std::tie(facts.points, facts.step, facts.wall_time),
                std::tie(tag.points, tag.step, tag.wall_time));
      EXPECT_EQ(facts.has_nan, tag.first_nan.has_value());
      EXPECT_EQ(facts.nan_step, tag.first_nan ? tag.first_nan->step : 0);
    }
  }
}

TEST_F(IndexTest, AResumeUncoversTheSpikeBesideAGreaterOneThatItHides) {
  Log first;
  for (int64_t step = 0; step < 10'000; ++step)
    first.log(step, step == 8999 ? 5 : step == 9001 ? 50 : 1);
  append("run", first.bytes);
  const auto index = filled(options());
  Log second(first.clock());
  for (const int64_t step : {9000, 9001}) second.log(step, 1);
  append("run", second.bytes, 1);
  index->refresh();
  const std::vector<Dot> served = curve(*index, "run", "loss", 0);
  EXPECT_EQ(std::ranges::max(served, {}, &Dot::number).step, 8999);
}

TEST_F(IndexTest, AWaiterHearsOfNewPointsAndRunsByItself) {
  Index::Options given = options();
  given.follows = true;
  Index index(given);
  const Log job = rising(20);
  for (const size_t half : {0, 1}) {
    index.refresh();
    const uint64_t version = index.wait(UINT64_MAX, 0s);
    append("run", job.bytes.substr(half * 300, half == 0 ? 300 : std::string::npos));
    EXPECT_GT(index.wait(version, 60s), version);
  }
  append("other", job.bytes);
  test::wait_until("the new run", [&] { return curve(index, "other", "loss", 0).size() == 20; });
  EXPECT_EQ(curve(index, "run", "loss", 0).size(), 20U);
}

TEST_F(IndexTest, ASecondStartTakesTheCacheWhichIsPrivate) {
  append("run", rising(5000).bytes);
  const Points first = points_of(curve(*filled(options()), "run", "loss", 0));
  ASSERT_EQ(cache_files().size(), 1U);
  const fs::path link = folder_.path() / "link";
  fs::create_hard_link(cache_files()[0], link);
  EXPECT_EQ(points_of(curve(*filled(options()), "run", "loss", 0)), first);
  EXPECT_TRUE(fs::equivalent(link, cache_files()[0]));
  for (const fs::path& path : {cache_.parent_path(), cache_, link}) {
    EXPECT_EQ(fs::status(path).permissions() & ~fs::perms::owner_all, fs::perms::none);
  }
}

TEST_F(IndexTest, ADamagedCacheIsMadeAnewAlsoWhileItIsInUse) {
  append("run", rising(50).bytes);
  const auto open = filled(options());
  const auto size = static_cast<std::streamoff>(fs::file_size(cache_files()[0]));
  for (std::streamoff at = 0; at < size; at += 7) {
    std::fstream(cache_files()[0], std::ios::in | std::ios::out).seekp(at) << "\xff\x01";
    if (at % 5 == 0) fs::resize_file(cache_files()[0], at);
    ASSERT_EQ(points_of(curve(*filled(options()), "run", "loss", 0)), shown("run")) << at;
  }
  for (int round = 0; round < 3; ++round) {
    fs::remove_all(cache_.parent_path());
    EXPECT_EQ(points_of(curve(*open, "run", "loss", 0)), shown("run"));
  }
}

TEST_F(IndexTest, AReplacedFileIsReadAnewWhateverItsSize) {
  append("run", rising(200).bytes);
  const auto open = filled(options(1000));
  Log same_ends;
  for (int step = 0; step < 200; ++step) same_ends.log(step, step == 100 ? -1 : step);
  for (const Log& job : {same_ends, rising(200, 2), rising(300, 3), rising(100, 4)}) {
    // A change within one tick of the file system's clock cannot be seen.
    const fs::file_time_type time = fs::last_write_time(file("run"));
    std::ofstream(file("run"), std::ios::binary) << job.bytes;
    fs::last_write_time(file("run"), time - 1s);
    EXPECT_EQ(points_of(curve(*filled(options(1000)), "run", "loss", 0)), shown("run"));
    open->refresh();
    EXPECT_EQ(points_of(curve(*open, "run", "loss", 0)), shown("run"));
  }
}

TEST_F(IndexTest, TwoBoardsShareTheCacheThoughOneIsBehind) {
  const Log job = rising(90);
  append("run", job.bytes.substr(0, 2000));
  const auto behind = filled(options());
  append("run", job.bytes.substr(2000));
  const auto ahead = filled(options());
  for (Index* index : {behind.get(), ahead.get(), behind.get()}) {
    EXPECT_EQ(points_of(curve(*index, "run", "loss", 0)), shown("run"));
  }
}

TEST_F(IndexTest, ItServesAllWithASmallCacheOrNoneAndFewDescriptors) {
  for (int run = 0; run < 100; ++run) append(std::to_string(run), rising(30, run).bytes);
  rlimit before{};
  ASSERT_EQ(::getrlimit(RLIMIT_NOFILE, &before), 0);
  const rlimit few{40, before.rlim_max};
  ASSERT_EQ(::setrlimit(RLIMIT_NOFILE, &few), 0);
  Index::Options given = options();
  given.most_cache_bytes = 50'000;
  for (const fs::path& cache : {cache_, file("0") / "cache"}) {
    given.cache = cache;
    const auto index = filled(given);
    const auto curves = card(*index, "loss", {}, {}, 10'000);
    EXPECT_EQ(curves.size(), 100U);
    for (const auto& [run, dots] : curves) EXPECT_EQ(points_of(dots), shown(run));
    EXPECT_THAT(index->take_warnings(), testing::IsEmpty());
  }
  ::setrlimit(RLIMIT_NOFILE, &before);
  EXPECT_THAT(cache_files().size(), testing::AllOf(testing::Gt(0U), testing::Lt(13U)));
}

TEST_F(IndexTest, AHundredKillsLeaveNoWrongCurve) {
  constexpr int kRuns = 12;
  std::vector<Log> jobs;
  jobs.reserve(kRuns);
  for (int run = 0; run < kRuns; ++run) jobs.push_back(rising(3000, run));
  std::mt19937 random(1);
  for (size_t kills = 0; kills < 100; ++kills) {
    // Each round has something to index, and what the last kill left in the cache.
    for (int run = 0; run < kRuns; ++run) {
      append(std::to_string(run), std::string_view(jobs[run].bytes).substr(kills * 1000, 1000));
    }
    const uint64_t fatal_version = 1 + random() % (2 * kRuns);
    const pid_t child = ::fork();
    if (child == 0) {
      Index index(options());
      for (uint64_t version = 0; version < fatal_version && index.progress();) {
        version = index.wait(version, 1ms);
      }
      ::kill(::getpid(), SIGKILL);
    }
    int status = 0;
    ASSERT_EQ(::waitpid(child, &status, 0), child);
    ASSERT_EQ(WTERMSIG(status), SIGKILL);
    const auto curves = card(*filled(options()), "loss", {}, {}, 10'000);
    const auto expected = card(*uncached(), "loss", {}, {}, 10'000);
    ASSERT_EQ(curves.size(), size_t{kRuns});
    for (int run = 0; run < kRuns; ++run) {
      ASSERT_EQ(points_of(curves[run].second), points_of(expected[run].second));
    }
  }
}

TEST_F(IndexTest, DamageAndAVanishedRunCostOnlyThemselves) {
  const Log job = rising(60);
  std::string damaged = job.bytes;
  for (const size_t at : {500, 1000}) damaged[at] ^= 1;
  for (const char* run : {"gone", "good"}) append(run, job.bytes);
  // It ends in the record after the damaged one, which must not be lost.
  append("damaged", damaged.substr(0, 540));
  const auto index = filled(options());
  append("damaged", damaged.substr(540));
  fs::remove_all(logs_ / "gone");
  index->refresh();
  EXPECT_EQ(index->runs().size(), 2U);
  EXPECT_EQ(curve(*index, "damaged", "loss", 0).size(), 58U);
  EXPECT_EQ(curve(*index, "good", "loss", 0).size(), 60U);
  EXPECT_THAT(index->take_warnings(),
              testing::ElementsAre(HasSubstr("damaged"), HasSubstr("gone")));
  EXPECT_THAT(filled(options())->take_warnings(), testing::ElementsAre(HasSubstr("damaged")));
}

TEST_F(IndexTest, ARecordThatIsCutShortIsDamageOnceItsFileIsStill) {
  append("run", rising(60).bytes.substr(0, 540));
  EXPECT_THAT(filled(options())->take_warnings(), testing::IsEmpty());
  fs::last_write_time(file("run"), fs::last_write_time(file("run")) - 1h);
  EXPECT_THAT(filled(options())->take_warnings(), testing::ElementsAre(HasSubstr("cut short")));
}

TEST(Share, TheSelectedGetTheDetailAndAllGetAFew) {
  const std::vector<Claim> claims{
      {1000, true}, {1000, false}, {100, true}, {3, false}, {1000, true}};
  EXPECT_THAT(share(claims, 1111), testing::ElementsAre(500, 8, 100, 3, 500));
  EXPECT_THAT(share(claims, 2500), testing::ElementsAre(1000, 397, 100, 3, 1000));
  EXPECT_THAT(share(claims, 0), testing::ElementsAre(8, 8, 8, 3, 8));
}

TEST(Packing, KeepsEveryBit) {
  const std::vector<Dot> dots{{INT64_MAX, 0, 0.1},  {INT64_MIN, -1e300, -0.0}, {0, HUGE_VAL, NAN},
                              {0, HUGE_VAL, 1e300}, {-1, 1.5, -HUGE_VAL},      {-2, 1.5, 5e-324}};
  std::string packed;
  pack(dots, packed);
  EXPECT_EQ(points_of(unpack_dots(packed)), points_of(dots));
}

}  // namespace
}  // namespace tfeventd::reading::indexing
