// The rules of docs/results.md, on runs that are spelled in a few words each.

#include <gtest/gtest.h>
#include <tfeventd/summary.h>

#include <fstream>
#include <protozero/pbf_writer.hpp>
#include <set>
#include <sstream>

#include "reading/copying/copy.h"
#include "reading/log_directory.h"
#include "reading/run_summary.h"
#include "reading/scalars.h"
#include "record/end_mark.h"
#include "record/record.h"
#include "record/version_marks.h"
#include "support/temp_folder.h"
#include "tfeventd/events.pb.h"

namespace tfeventd::reading {
namespace {

namespace fs = std::filesystem;

const Listener kNobody;

// Writes a run from words. Each record takes a second.
//
//   |        a new file              >N      a new file that continues file N, counted from 0
//   @T       the clock is set to T   job     a version record
//   5        a point at that step    5=2     with the value 2, where the default is the step
//   other    a point of another tag  purgeN  a purge from step N
//   death    the mark of a death     hparams their three records; `settings` lacks the last
//   !        as |, by a writer that marks endings; so does the first file if the script begins so
//   finished, failed:X, killed:X   an end's mark with the cause X; with "+" after it, others go on
//   torn     a new file that ends within its first record
class Script {
 public:
  Script(const fs::path& folder, const std::string& text) : folder_(folder) {
    std::istringstream words(text.starts_with('!') ? text : "| " + text);
    for (std::string word; words >> word;) take(word);
  }

 private:
  static std::string name(int file) { return "events.out.tfevents." + std::to_string(file); }

  void take(const std::string& word) {
    pb::Event event;
    if (word[0] == '@') {
      clock_ = 1000 + std::stod(word.substr(1));
    } else if (word == "|" || word == "!" || word[0] == '>' || word == "job") {
      if (word == "|" || word == "!") marks_end_ = word == "!";
      if (word != "job") ++file_;
      event.set_file_version("brain.Event:2");
      std::string marks;
      if (word[0] == '>') {
        protozero::pbf_writer(marks).add_string(record::version::kContinues,
                                                name(std::stoi(word.substr(1))));
      }
      if (marks_end_) protozero::pbf_writer(marks).add_bool(record::version::kMarksEnd, true);
      event.mutable_source_metadata()->ParseFromString(marks);
      write(event);
    } else if (word == "death" || word.starts_with("purge")) {
      event.mutable_session_log()->set_status(word == "death" ? pb::SessionLog::STOP
                                                              : pb::SessionLog::START);
      event.mutable_session_log()->set_msg(std::string(record::kDeathMark));
      if (word != "death") event.set_step(std::stoll(word.substr(5)));
      write(event);
    } else if (word[0] == 'f' || word[0] == 'k') {
      using enum record::EndMark::State;
      const std::string cause = word.substr(word.find(':') + 1, 1);
      const auto death = word[0] == 'f' ? kFailed : kKilled;
      const record::EndMark end{word == "finished" ? kFinished : death, cause, word.ends_with('+')};
      event.mutable_session_log()->set_status(pb::SessionLog::STOP);
      event.mutable_session_log()->set_msg(end.message(1));
      write(event);
    } else if (word == "torn") {
      std::ofstream(folder_ / name(++file_)) << "\x28";
    } else if (word == "hparams" || word == "settings") {
      write(Summary::hparams_experiment({}, {"loss"}));
      write(Summary::hparams({{"lr", 0.5}}));
      if (word == "hparams") write(Summary::hparams_end());
    } else {
      pb::Summary::Value& value = *event.mutable_summary()->add_value();
      value.set_tag(word == "other" ? "other" : "loss");
      value.set_simple_value(word == "other" ? 0 : std::stof(word.substr(word.find('=') + 1)));
      event.set_step(word == "other" ? 0 : std::stoll(word));
      write(event);
    }
  }

  void write(const Summary& summary) {
    pb::Event event;
    event.mutable_summary()->ParseFromString(std::string(summary.serialized()));
    write(event);
  }

  void write(pb::Event& event) {
    event.set_wall_time(clock_++);
    std::string bytes;
    record::append(bytes, event.SerializeAsString());
    std::ofstream(folder_ / name(file_), std::ios::binary | std::ios::app) << bytes;
  }

  const fs::path& folder_;
  int file_ = -1;
  bool marks_end_ = false;
  double clock_ = 1000;
};

struct Result {
  std::string curve;  // In the script's words.
  std::string last;
  std::string end;  // Its state, and its cause after a colon.
  Ending ending;
};

std::string word_for(int64_t step, double value) {
  const auto whole = static_cast<int64_t>(value);
  return std::to_string(step) + (whole == step ? "" : "=" + std::to_string(whole));
}

Result result_of(const fs::path& path) {
  const Folder run = list_run(path);
  const Folder* const only = &run;
  const Patterns loss(std::vector<std::string>{"loss"});
  Result result;
  const auto curves = read_scalars({&only, 1}, loss, kNobody);
  for (const Curve& curve : curves[0]) {
    for (const Point<double>& point : curve.points) {
      result.curve += (result.curve.empty() ? "" : " ") + word_for(point.step, point.value);
    }
  }
  const RunSummary summary = Summarizer(loss, kNobody).update(run);
  for (const TagSummary& tag : summary.tags) result.last = word_for(tag.step, tag.last);
  result.ending = summary.ending;
  result.end = name_of(summary.ending.stored);
  if (summary.ending.has_died()) result.end += ':' + summary.ending.cause.substr(0, 1);
  const Patterns none(std::vector<std::string>{});
  EXPECT_EQ(Summarizer(none, kNobody).update(run).ending, summary.ending);
  return result;
}

std::multiset<std::string> words_in(const std::string& text) {
  std::istringstream words(text);
  return {std::istream_iterator<std::string>(words), {}};
}

// Both kinds of copy must say the same.
Result shown(const std::string& script) {
  const test::TempFolder folder;
  const fs::path run = folder.path() / "run";
  fs::create_directory(run);
  const Script written(run, script);
  Result result = result_of(run);
  const Patterns none(std::vector<std::string>{});
  for (const bool is_whole : {true, false}) {
    std::string bytes;
    const auto write = [&](std::string_view event, const auto&...) {
      record::append(bytes, event);
    };
    is_whole ? copy_whole(list_run(run), kNobody, write)
             : copy_thinned(list_run(run), {none}, kNobody, write);
    std::ofstream(folder.path() / "copy", std::ios::binary) << bytes;
    const Result copy = result_of(folder.path() / "copy");
    EXPECT_EQ(words_in(copy.curve), words_in(result.curve)) << script;
    EXPECT_TRUE(!is_whole || copy.curve == result.curve) << script << ": " << copy.curve;
    EXPECT_EQ(copy.last, result.last) << script;
    EXPECT_EQ(copy.end, result.end) << script;
  }
  return result;
}

void expect_curves(std::initializer_list<std::pair<const char*, const char*>> cases) {
  for (const auto& [script, curve] : cases) EXPECT_EQ(shown(script).curve, curve) << script;
}

TEST(Rules, AJobAbandonsTheStepsThatItLogsAgain) {
  expect_curves({{"0 1 2 3 | 2=7 3=7 4", "0 1 2=7 3=7 4"},
                 {"0 1 2 3 | 1=7 2=7", "0 1=7 2=7"},
                 {"0 1 2 job 0=7 1=7", "0=7 1=7"},
                 {"0 1 2 death 0=7 1=7", "0=7 1=7"},
                 {"0 1 2 3 4 | 3=7 4=7 | 1=8 2=8", "0 1=8 2=8"},
                 {"0 10 20 30 | 0=7 10=7", "0=7 10=7"},
                 {"0 1 2 3 | 0=7 10=7 20=7", "0=7 10=7 20=7"}});
}

TEST(Rules, StepsThatOneJobRepeatsStay) {
  for (const char* steps : {"0 0 0", "0 1 1 2", "0 1 2 0 1 2", "0 1 0 2 3 1 2 3"}) {
    EXPECT_EQ(shown(steps).curve, steps);
  }
}

TEST(Rules, AFileThatContinuesAJobBeginsNone) {
  expect_curves({{"0 1 2 >0 0=7 1=7", "0 1 2 0=7 1=7"},
                 {"0 1 2 >99 0=7 1=7", "0 1 2 0=7 1=7"},
                 {"0 1 2 torn >1 0=7 1=7", "0 1 2 0=7 1=7"},
                 {"0 1 2 3 | 1=7 >1 2=7", "0 1=7 2=7"},
                 {"0 1 2 3 | >1 1=7 2=7", "0 1=7 2=7"},
                 {"0 2 | 1 3 >0 4 6 >1 5 7 >2 8 >3 9", "0 2 1 3 4 6 5 7 8 9"}});
}

TEST(Rules, ALonePointOrALeapFromZeroHidesNothing) {
  expect_curves({{"0 1 2 | 0=7", "0 1 2 0=7"},
                 {"0 1 2 | 1=7 1=8", "0 1 2 1=7 1=8"},
                 {"0 1 2 3 | 3=7 | 1=7 | 2=7", "0 1 2 3 3=7 1=7 2=7"},
                 {"0 1 2 3 4 5 | 0=7 4=7", "0 1 2 3 4 5 0=7 4=7"},
                 {"0 1 2 3 4 5 | 0=7 4=7 5=7", "0 1 2 3 0=7 4=7 5=7"},
                 {"10 | 20 | 30 | 0=7 40", "10 20 30 0=7 40"},
                 {"10 | 0=7 20 | 0=8 30", "10 0=7 20 0=8 30"},
                 {"10 | 0=7 1=7", "0=7 1=7"},
                 {"0 10 20 30 | 0=7 0=7 20=7 30=7", "0 10 0=7 0=7 20=7 30=7"}});
}

TEST(Rules, JobsThatRanSideBySideAreMergedByTime) {
  expect_curves({{"0 @10 2 @20 4 @0 | @5 1 @15 3", "0 1 2 3 4"},
                 // An overlap of just half, and of a little more.
                 {"0 @11 5 | @6 1=7 @26 2=7", "0 1=7 2=7"},
                 {"0 @11 5 | @5 1=7 @26 2=7", "0 1=7 5 2=7"},
                 // One that runs beside two others does not keep them from hiding each other.
                 {"0 @10 1 @20 2 @0 | @2 0=9 @60 1=9 @30 | 1=7 2=7", "0 0=9 1=7 2=7 1=9"}});
}

TEST(Rules, TheLaterJobIsKnownByItsPointsUnlessTheClockWentBack) {
  expect_curves({{"@100 1=7 2=7 @1 | 0 1 2 3", "0 1=7 2=7"},
                 {"0 1 2 3 @-500 | 1=7 2=7", "0 1=7 2=7"},
                 {"0 1 2 3 @-500 job 1=7 2=7", "0 1=7 2=7"},
                 // Marks are no part of a job's time.
                 {"0 1 2 3 @900 death @50 | 1=7 2=7", "0 1=7 2=7"}});
}

TEST(Rules, APurgeHidesWhatWasLoggedBeforeIt) {
  expect_curves({{"0 1 2 3 | purge2", "0 1"},
                 {"0 1 2 3 purge2 purge2 3=7", "0 1 3=7"},
                 {"0 1 2 3 | purge3 | purge1 | 5", "0 5"},
                 {"0 1 2 @50 3 4 @10 | purge1", "0 3 4"},
                 {"@50 3 4 @1 | purge0", "3 4"},
                 {"@5 1 2 @2 | purge0 @60 other", "1 2"},
                 {"@2 | purge0 @60 other @4 | 1 2", "1 2"},
                 {"0 @10 5 @20 6 @50 7 @8 | purge6 @15 | purge0 @30 | purge6", "7"},
                 {"purge0 @50 7 8 @10 | 1 2", "1 2 7 8"},
                 // Two ranks, of which one is quicker.
                 {"0 1 2 | purge1 1=7 @50 2=7 @10 | purge1 1=8 @51 2=8", "0 1=7 1=8 2=7 2=8"}});
}

TEST(Rules, APlaceholderIsNoPoint) {
  expect_curves({{"0=-1 hparams", ""},
                 {"0 hparams other", ""},
                 {"0=9 hparams", "0=9"},
                 {"hparams 0=-1", "0=-1"},
                 {"hparams 0=8 hparams 0=9", "0=8 0=9"},
                 {"0=-1 hparams 0=5 1", "0=5 1"},
                 {"0=9 hparams 0=5 1", "0=5 1"},
                 {"hparams 0=9 0=5 1", "0=5 1"},
                 {"0=5 hparams 0 1", "0=5 1"},
                 {"0=5 settings 0=9 1", "0=5 1"},
                 {"0=-1 hparams 5 6 | 0=-1 hparams other", "5 6"},
                 {"5 6 | 0=-1 hparams 6=7 7", "5 6=7 7"},
                 {"0=-1 >0 hparams 5", "5"},
                 {"0=-1 other hparams other 0=5 1", "0=-1 0=5 1"},
                 {"-2 -1 hparams 0=7", "-2 -1 0=7"},
                 {"-2 -1 0=7 hparams", "-2 -1 0=7"},
                 {"-2 -1 hparams 0", "-2 -1"},
                 {"1=-1 hparams 2", "1=-1 2"}});
}

TEST(Rules, TheLastValueIsTheLatestButForALoneOneAtALowerStep) {
  for (const auto& [script, last] : std::initializer_list<std::pair<const char*, const char*>>{
           {"0 1 2 | 0=7", "2"},
           {"0 1 2 0=7", "2"},
           {"0 1 2 | 2=7", "2=7"},
           {"0 1 2 | 9 | 5", "9"},
           {"0=1 0=2 | 0=3", "0=3"},
           {"0 1 2 0=7 1=7", "1=7"},
           {"3 2 1", "1"},
           {"0 @10 9 @0 | @2 1 @11 2", "2"}}) {
    EXPECT_EQ(shown(script).last, last) << script;
  }
}

void expect_ends(std::initializer_list<std::pair<const char*, const char*>> cases) {
  for (const auto& [script, end] : cases) EXPECT_EQ(shown(script).end, end) << script;
}

TEST(Endings, ARunHasTheStateOfItsLatestJob) {
  expect_ends({{"!", "running"},
               {"! 0 1", "running"},
               {"! 0 1 >0 2", "running"},
               {"! finished", "finished"},
               {"! 0 1 >0 finished", "finished"},
               {"! 0 1 failed:A", "failed:A"},
               {"! 0 1 finished 2", "running"},
               {"! 0 1 finished job", "running"},
               {"! 0 1 finished job failed:A", "failed:A"},
               {"! 0 1 killed:A ! 1 2", "running"},
               {"! 0 1 killed:A ! 1 2 finished", "finished"},
               {"! 0 1 killed:A ! failed:B", "failed:B"},
               {"! failed:A ! 0 1 finished", "finished"},
               {"! 0 1 ! 1 2 finished", "finished"},
               {"! 0 1 2 @900 killed:A @50 ! 1 2 finished", "finished"},
               {"! 0 1 2 purge1 1 2", "running"},
               {"! 0 1 2 purge1 finished", "finished"},
               {"! 0 1 finished ! 2 3 purge3 finished", "finished"}});
}

TEST(Endings, OtherWritersFilesAreUnknownUnlessTheyMarkADeath) {
  expect_ends({{"", "unknown"},
               {"0 1", "unknown"},
               {"0 1 death", "killed:k"},
               {"0 death | 1 2 >1 death", "killed:k"},
               {"0 1 death 1 2", "unknown"},
               {"! 0 1 | 1 2", "unknown"},
               {"! 0 1 finished | 1 2", "unknown"},
               {"! 0 1 finished |", "finished"},
               {"0 1 ! 1 2", "running"}});
}

TEST(Endings, OfSeveralProcessesTheWorstCountsAndItsFirstCause) {
  expect_ends({{"! 0 1 failed:A+ 2 3 finished", "failed:A"},
               {"! 0 1 failed:A+ killed:B", "failed:A"},
               {"! 0 1 @9 failed:A+ @5 killed:B", "killed:B"},
               {"! 0 @20 9 finished @1 ! 1 @10 2 killed:A", "killed:A"},
               {"! 0 @20 9 killed:A @1 ! 1 @30 2 finished", "killed:A"},
               {"! 0 @20 9 failed:A @1 ! 1 @30 2 killed:B", "failed:A"},
               {"! 0 @20 9 @1 ! 1 @30 2 finished", "running"},
               {"0 @20 9 @1 ! 1 @30 2 finished", "unknown"},
               // A rank that logs nothing.
               {"! @20 failed:A @1 ! 0 @30 1 killed:B", "failed:A"},
               {"! @20 failed:A @1 ! 0 @30 1 finished", "failed:A"}});
}

TEST(Endings, AJobWithoutACurveReplacesNoFailure) {
  expect_ends({{"! 0 1 failed:A ! 5 finished", "failed:A"},
               {"! 0 1 failed:A ! 0=-1 hparams 5 5 other finished", "failed:A"},
               {"! 0 1 failed:A ! purge0", "failed:A"},
               {"0 1 death | 1", "killed:k"},
               {"! 0 1 ! 5 finished", "running"},
               {"! 0 1 finished ! 5 finished", "finished"},
               {"! 0 1 finished ! 5 failed:A", "failed:A"}});
}

TEST(Endings, AMarkOfGoodOrderChangesNoCurve) {
  for (const char* script :
       {"! 0 1 2 # 0=7 1=7", "! 0 1 2 3 @900 # @50 ! 1=7 2=7", "! 0=-1 # hparams 5",
        "! hparams # 0=9 0=5 1", "! 0 1 2 @50 3 4 @10 ! purge1 @99 #", "! # ! 0 1 # job 0=7 #",
        "! @5 1 2 @2 ! purge0 @60 #", "! purge1 # purge1 0 1 # >0 0=7 1=7"}) {
    std::string with;
    std::string without;
    for (const char letter : std::string_view(script)) {
      with += letter == '#' ? "finished" : std::string(1, letter);
      if (letter != '#') without += letter;
    }
    const Result marked = shown(with);
    const Result plain = shown(without);
    EXPECT_EQ(marked.curve, plain.curve) << script;
    EXPECT_EQ(marked.last, plain.last) << script;
  }
}

TEST(Endings, ARunIsSilentAfterFiveMinutesOrThreeOfItsUsualPauses) {
  for (const auto& [script, silent_from] : std::initializer_list<std::pair<const char*, double>>{
           {"!", 300},
           {"! 0 1 2", 303},
           {"! @1000 0", 4000},
           {"! 0 @1001 1 @2001 2", 5001},
           {"! @-500 0 1", -199},
           // One pause, and the same again.
           {"! 0 @201 1 2", 802},
           {"! 0 @201 1 @300 2 @400 3 @500 4", 800},
           {"! 0 @201 1 @401 2 @500 3 @600 4 @700 5", 1300},
           // A rank that logs nothing, and one that has stopped.
           {"! 0 @100 1 @200 2 @50 !", 500},
           {"! 0 @100 1 @200 2 @2 ! 0 @90 1", 390}}) {
    const Ending ending = shown(script).ending;
    EXPECT_EQ(ending.state_at(1000 + silent_from), RunState::kRunning) << script;
    EXPECT_EQ(ending.state_at(1001 + silent_from), RunState::kSilent) << script;
  }
}

}  // namespace
}  // namespace tfeventd::reading
