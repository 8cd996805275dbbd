#include "cli/send/points.h"

#include <gmock/gmock.h>
#include <iconv.h>

#include <algorithm>
#include <random>
#include <sstream>

#include "cli/spreadsheet.h"

namespace tfeventd::cli {
namespace {

using namespace std::string_literals;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::UnorderedElementsAreArray;

struct Outcome {
  std::vector<std::string> points;  // As "run/tag step value@time".
  std::string messages;
  bool failed = false;
};

Outcome read(std::string_view input, const ReadingOptions& options = {}, size_t piece = SIZE_MAX) {
  Outcome outcome;
  std::ostringstream messages;
  Report report(messages, false);
  const record::Source whole = record::memory_source(input);
  const auto source = [&](std::span<char> into) {
    return whole(into.first(std::min(piece, into.size())));
  };
  const auto sink = [&](const Point& point) {
    std::ostringstream text;
    text.precision(12);
    if (point.run != ".") text << point.run << '/';
    text << point.tag << ' ' << point.step << ' ' << point.value;
    if (point.wall_time) text << '@' << *point.wall_time;
    outcome.points.push_back(text.str());
  };
  try {
    read_points(source, "in", options, sink, report);
  } catch (const std::runtime_error& failure) {
    report.error(failure.what());
  }
  outcome.messages = messages.str();
  outcome.failed = report.failed();
  return outcome;
}

std::vector<std::string> clean_points(std::string_view input, const ReadingOptions& options = {}) {
  const Outcome outcome = read(input, options);
  EXPECT_EQ(outcome.messages, "") << input;
  return outcome.points;
}

std::string encoded(std::string text, const char* encoding) {
  std::string out(4 * text.size(), '\0');
  char* from = text.data();
  char* to = out.data();
  size_t from_left = text.size();
  size_t to_left = out.size();
  iconv_t converter = ::iconv_open(encoding, "UTF-8");
  EXPECT_EQ(::iconv(converter, &from, &from_left, &to, &to_left), 0);
  ::iconv_close(converter);
  return out.substr(0, out.size() - to_left);
}

TEST(Send, EverySavedFormGivesTheCleanResultHoweverItsBytesArrive) {
  const std::string clean = "step,loss,é😀\n1,0.5,\n2000,-1234.5,0.25\n";
  const std::string json =
      "{\"step\": 1, \"loss\": 0.5}\n{\"step\": 2000, \"loss\": -1234.5, \"é😀\": 0.25}\n";
  const std::vector<std::pair<const char*, std::string>> forms = {
      {"clean", clean},
      {"byte-order mark", "\uFEFF" + clean},
      {"UTF-16LE", encoded("\uFEFF" + clean, "UTF-16LE")},
      {"UTF-16BE", encoded("\uFEFF" + clean, "UTF-16BE")},
      {"UTF-16LE without a mark", encoded(clean, "UTF-16LE")},
      {"UTF-16BE without a mark", encoded(clean, "UTF-16BE")},
      {"UTF-32", encoded("\uFEFF" + clean, "UTF-32LE")},
      {"UTF-32LE without a mark", encoded(clean, "UTF-32LE")},
      {"UTF-32BE without a mark", encoded(clean, "UTF-32BE")},
      {"CRLF", "step,loss,é😀\r\n1,0.5,\r\n2000,-1234.5,0.25\r\n"},
      {"CR and no last line end", "step,loss,é😀\r1,0.5,\r2000,-1234.5,0.25"},
      {"tabs", "step\tloss\té😀\n1\t0.5\t\n2000\t-1234.5\t0.25\n"},
      {"tabs, decimal commas", "step\tloss\té😀\n1\t0,5\t\n2000\t-1234,5\t0,25\n"},
      {"semicolons", "step;loss;é😀\n1;0.5;\n2000;-1234.5;0.25\n"},
      {"semicolons, decimal commas", "sep=;\nstep;loss;é😀\n1;0,5;\n2000;-1234,5;2,5E-01\n"},
      {"thousands points", "step;loss;é😀\n1;0,5;\n2.000;-1.234,5;0,25\n"},
      {"thousands spaces", "step;loss;é😀\n1;0,5;\n2 000;\u22121\u00A0234,5;0,25\n"},
      {"thousands commas", "step,loss,é😀\n1,0.5,\n\"2,000\",\"-1,234.5\",0.25\n"},
      {"letter case, column order", "loss,é😀,STEP\n0.5,,1\n-1234.5,0.25,2000\n"},
      {"Global Step", "Global Step,loss,é😀\n1.0,+.5,NA\n2e3,-1234.5,0.25\n"},
      {"blank rows", "\nstep,loss,é😀\n\n1,0.5,\n  \n,,\n2000,-1234.5,0.25\n\"\",\"\"\n\n"},
      {"title", "Loss by step, 2nd try\nStep,,\n\"A \"\"good\"\" run\"\n# exported\n\n" + clean},
      {"title with a stray quote", "\"Best run\n" + clean},
      {"comments", "```csv\n# step,loss,é😀\n1,0.5,\n# resumed, \"at 2\n2000,-1234.5,0.25\n```\n"},
      {"quotes, spaces", "\"step\", \"loss\" ,é😀 \n\"1\", 0.5,\"\"\n2000 ,\" -1234.5\",0.25\n"},
      {"trailing separators", "step,loss,é😀,\n1,0.5,,\n2000,-1234.5,0.25,,\n"},
      {"concatenated", "step,loss\n1,0.5\n\uFEFFstep,loss,é😀\n2000,-1234.5,0.25\n"},
      {"long", "run,tag,step,value\n.,loss,1,0.5\n.,loss,2000,-1234.5\n.,é😀,2000,0.25\n"},
      {"JSON", json},
      {"JSON list", R"([{"step": 1, "loss": 0.5}, {"step": 2000, "loss": -1234.5, "é😀": 0.25}])"},
      {"JSON list of lines",
       "[{\"step\": 1, \"loss\": 0.5},\n{\"step\": 2000, \"loss\": -1234.5, \"é😀\": 0.25}]\n"},
      {"indented objects",
       "{\n \"step\": 1,\n \"loss\": 0.5\n}\n{\n \"step\": 2000,\n \"loss\": -1234.5, \"é😀\": "
       "0.25\n}\n"},
      {"JSON columns", R"({"step": [1, 2000], "loss": [0.5, -1234.5], "é😀": [null, 0.25]})"},
      {"JSON in UTF-16", encoded("\uFEFF// log\r\n\r\n" + json, "UTF-16LE")},
      {"JSON from bc and R",
       "{\"Step\":01,\"loss\":.5,\"a\":null}\r\n{\"step\":[2000],\"loss\":\"-1234.5\",\"é😀\":[0."
       "25]}"},
  };
  for (const auto& [form, bytes] : forms) {
    for (const size_t piece : {size_t{1}, size_t{3}, SIZE_MAX}) {
      const Outcome outcome = read(bytes, {}, piece);
      EXPECT_THAT(outcome.points, ElementsAre("loss 1 0.5", "loss 2000 -1234.5", "é😀 2000 0.25"))
          << form;
      EXPECT_EQ(outcome.messages, "") << form;
    }
  }
}

TEST(Send, ReadsTensorBoardsDownloadOnlyWithATag) {
  const std::string download = "Wall time,Step,Value\r\n1700000000.5,3,0.25\r\n";
  EXPECT_THAT(clean_points(download, {.tag = "loss"}), ElementsAre("loss 3 0.25@1700000000.5"));
  EXPECT_THAT(read(download).messages, HasSubstr("--tag"));
}

TEST(Send, ReadsRunsNestedKeysAndValuesThatAreNotFinite) {
  EXPECT_THAT(clean_points(R"({"run":"a","tag":"step","step":-9223372036854775808,"value":"NaN"})"),
              ElementsAre("a/step -9223372036854775808 nan"));
  EXPECT_THAT(clean_points(R"({"epoch":1,"NaN \" x":-Infinity,"t":{"ok":true,"x":1.234}})",
                           {.step_column = "Epoch"}),
              ElementsAre("NaN \" x 1 -inf", "t/ok 1 1", "t/x 1 1.234"));
}

TEST(Send, ABadLineIsReportedWithItsNumberAndCostsNothingElse) {
  const std::vector<std::pair<std::string, const char*>> tables = {
      {"x,1", "the step \"x\" is not a number"},
      {"step,2", "the step \"step\" is not a number"},
      {",1", "the step is empty"},
      {"1e19,1", "not a 64-bit integer"},
      {"2,#DIV/0!", "\"#DIV/0!\" for \"a\" is not a number"},
      {"2,0,5", "the row has 3 cells but the header 2"},
      {"2,\"1", "quoted cell"},
      {"2,\"1,234\"", "--decimal"},
      {"2,1 2", "not a number"},
      {"2," + std::string(17 << 20, '1'), "longer than 16 MiB"},
      {std::string(100'001, ','), "over 100000 columns"},
  };
  const std::vector<std::pair<std::string, const char*>> objects = {
      {R"({"step": 2, "a": )", "is not JSON"},
      {R"({"a": 2})", "there is no \"step\""},
      {"{}", "there is no \"step\""},
      {"\x1b[2Jdone", R"("\x1b[2Jdone" is not a JSON object)"},
      {R"({"step": 2, "a": [1, 2]})", "is not a number"},
      {R"({"step": 2, "a": 1, "wall_time": "noon"})", "seconds since 1970"},
      {"{\"step\": 2, \"\xE9\": 1}", "UTF-8"},
      {"{\"step\": 2}\0{"s, "zero byte"},
      {"{\"a\":" + std::string(50000, '[') + std::string(50000, ']') + "}", "nested"},
      {std::string(50000, '['), "nested"},
      {"{\"step\":2,\"" + std::string(4000, 'k') + "\":{\"" + std::string(100, 'k') + "\":1}}",
       "longer than 4 KiB"},
  };
  const auto check = [](const std::string& input, const char* cause) {
    const Outcome outcome = read(input);
    EXPECT_THAT(outcome.points, ElementsAre("a 1 1", "a 3 3")) << cause;
    EXPECT_THAT(outcome.messages, AllOf(HasSubstr("error: in: line 3: "), HasSubstr(cause)));
    EXPECT_TRUE(outcome.failed);
  };
  for (const auto& [line, cause] : tables) check("step,a\r\n1,1\r\n" + line + "\r\n3,3", cause);
  for (const auto& [line, cause] : objects) {
    check("{\"step\":1,\"a\":1}\n\n" + line + "\n{\"step\":3,\"a\":3}\n", cause);
  }
}

TEST(Send, AnInputThatCannotBeReadNamesTheRemedy) {
  const std::vector<std::pair<std::string, const char*>> cases = {
      {"epoch,loss\n1,0.5\n", "--step-column"},
      {"step loss\n1 0.5\n", "commas, semicolons or tabs"},
      {"step,a,a\n1,2,3\n", "two columns are called \"a\""},
      {"step,Step,a\n1,2,3\n", "two columns are called \"Step\""},
      {"step,pr\xE9\x63is\n1,2\n", "save the file as UTF-8"},
      {"step,a\n1,12 ms\n", "no value is a number"},
      {"#{\"t_start\": 1.5}\nr,l,t\n1,2,3\n", "--row-as-step"},
      {"[{\"loss\": 1}]", "--row-as-step"},
      {"{\n \"loss\": 1\n}", "--row-as-step"},
      {"PK\3\4", "save the sheet as CSV"},
      {"\x18\0\0\0\0\0\0\0"s, "tfeventctl import"},
  };
  for (const auto& [input, remedy] : cases) {
    const Outcome outcome = read(input);
    EXPECT_THAT(outcome.points, IsEmpty()) << input;
    EXPECT_THAT(outcome.messages, HasSubstr(remedy));
    EXPECT_TRUE(outcome.failed) << input;
  }
  EXPECT_THAT(read("step,a,b\n1,2,3\n", {.tag = "t"}).messages, HasSubstr("there are 2"));
}

TEST(Send, ANumberInDoubtIsSettledByTheOptionOrTheOtherNumbers) {
  EXPECT_THAT(clean_points("step,a\n1,1.234\n"), ElementsAre("a 1 1.234"));
  EXPECT_THAT(clean_points("step;a\n1;1,234\n"), ElementsAre("a 1 1.234"));
  EXPECT_THAT(clean_points("step;a\n1;1.234\n2;0.5\n"), ElementsAre("a 1 1.234", "a 2 0.5"));
  EXPECT_THAT(clean_points("step;a\n1;1.234\n2;0,5\n"), ElementsAre("a 1 1234", "a 2 0.5"));
  EXPECT_THAT(clean_points("step;a\n1;1.234\n", {.decimal = ","}), ElementsAre("a 1 1234"));
  EXPECT_THAT(clean_points("step;a\n1;1.234\n", {.decimal = "."}), ElementsAre("a 1 1.234"));
  EXPECT_THAT(clean_points("wall_time;step;a\n10.5;1;1,234\n11,5;2;1\n"),
              ElementsAre("a 1 1.234@10.5", "a 2 1@11.5"));
  for (const char* input : {"step;a\n1;1.234\n", "step\ta\n1\t1,234\n"}) {
    EXPECT_THAT(read(input).points, IsEmpty());
    EXPECT_THAT(read(input).messages, HasSubstr("is ambiguous"));
  }
}

TEST(Send, WhatIsLeftOutOrChangedGetsOneWarning) {
  const std::vector<std::pair<const char*, const char*>> cases = {
      {"step,a,note\n1,1,fine\n2,2,good\n", "text is not logged"},
      {",step,a\n0,1,1\n1,2,2\n", "column 1 is not logged"},
      {"step,a\n1.9,1\n2.5,2\n", "lose their fraction"},
      {"step,a,b\n1,1\n2,2\n", "end in empty cells"},
  };
  for (const auto& [input, warning] : cases) {
    const Outcome outcome = read(input);
    EXPECT_THAT(outcome.points, ElementsAre("a 1 1", "a 2 2"));
    EXPECT_THAT(outcome.messages, HasSubstr(warning));
    EXPECT_EQ(std::ranges::count(outcome.messages, '\n'), 1) << outcome.messages;
    EXPECT_FALSE(outcome.failed);
  }
}

TEST(Send, TextBeforeAColumnsFirstNumberIsAnErrorToo) {
  const Outcome outcome = read("step,a,b\n1,oops,5\n2,2,\n");
  EXPECT_THAT(outcome.points, ElementsAre("b 1 5", "a 2 2"));
  EXPECT_THAT(outcome.messages, HasSubstr("error: in: line 2: "));
}

TEST(Send, LogsTheListOfRowsInADocument) {
  const std::string indented = R"({
  "global_step": 20, "note": "a [{\" in text",
  "callbacks": [{"patience": 3}],
  "log_history": [
    {
      "loss": NaN,
      "step": 10
    },
    {"loss": 0.5, "step": 20}
  ],
  "sizes": [1, 2]
})";
  std::string one_line = indented;
  std::erase(one_line, '\n');
  for (const std::string& document : {indented, one_line}) {
    const Outcome outcome = read(document);
    EXPECT_THAT(outcome.points, ElementsAre("loss 10 nan", "loss 20 0.5"));
    EXPECT_THAT(outcome.messages, HasSubstr("only the document's list of rows"));
    EXPECT_FALSE(outcome.failed);
  }
  const Outcome cut = read(indented.substr(0, indented.find("0.5")));
  EXPECT_THAT(cut.points, ElementsAre("loss 10 nan"));
  EXPECT_THAT(cut.messages, AllOf(HasSubstr("line 9: "), HasSubstr("cut short")));
  EXPECT_THAT(read(R"({"step": 1, "a": 2, "parts": [{"step": 5, "a": 0}, {}]})").points,
              ElementsAre("a 5 0"));
  EXPECT_THAT(read("{\"step\": 1,\n{\"step\": 2, \"a\": 2}\n").points, ElementsAre("a 2 2"));
}

// On one line, indented, and with a line for each row as a program prints it bit by bit.
std::vector<std::string> layouts_of(const std::vector<std::string>& members) {
  std::string one_line = "{";
  for (const std::string& member : members) one_line += member + ",";
  one_line.back() = '}';
  std::string indented;
  std::string by_row;
  for (size_t i = 0; i < one_line.size(); ++i) {
    const std::string next = one_line.substr(i, 2);
    indented += one_line[i] + std::string(next.find_first_of("{[,") == 0 ? "\n  " : "");
    by_row += one_line[i] + std::string(next == "[{" || next == ",{" ? "\n" : "");
  }
  return {one_line, indented, by_row};
}

TEST(Send, TheOrderOfKeysAndTheLayoutMakeNoDifference) {
  struct Case {
    std::vector<std::string> members;
    std::vector<std::string> points;
    size_t warnings = 1;
    ReadingOptions options;
  };
  const std::string history = R"("history":[{"step":1,"a":0.5},{"a":0.25,"step":2}])";
  const std::vector<std::string> curve = {"a 1 0.5", "a 2 0.25"};
  std::string too_many = R"("sizes":[0)";
  for (int i = 0; i < 1'000'000; ++i) too_many += ",0";
  std::vector<Case> cases = {
      {{history, R"("unit":"step")", R"("x":"global_step")"}, curve},
      {{history, R"("step":7)", R"("lr":0.1)"}, curve},
      {{history, R"("global_step":7)", R"("Step":[7,8])", R"("run":"b")"}, curve},
      {{history, R"("sizes":[1,2])", R"("none":[])", R"("hooks":[{"patience":3}])"}, curve},
      {{R"("state":{"step":7,)" + history + "}", R"("args":{"step":1,"of":["step"]})"}, curve},
      {{history, too_many + "]"}, curve},
      {{history, R"("deep":)" + std::string(40, '[') + std::string(40, ']')}, curve},
      {{history, R"("val":[{"step":2,"b":1}])", R"("test":[])"},
       {"a 1 0.5", "a 2 0.25", "b 2 1"},
       0},
      {{R"("log":[{"event":"start"},{"step":1,"a":2}])"}, {"a 1 2"}},
      {{R"("step":1)", R"("a":2)", R"("boxes":[{"x":1},{"x":2}])", R"("v":[{"b":3}])"},
       {"a 1 2", "v/b 1 3"}},
      {{R"("step":[1,2])", R"("a":[0.5,0.25])"}, curve, 0},
      {{R"("train":[{"a":1},{"a":2}])", R"("val":[{"b":3}])", R"("step":9)"},
       {"a 0 1", "a 1 2", "b 0 3"},
       1,
       {.row_as_step = true}},
      {{R"("epoch":3)", R"("step":9)", R"("log":[{"epoch":1,"a":2}])"},
       {"a 1 2"},
       1,
       {.step_column = "epoch"}},
  };
  for (auto& [members, points, warnings, options] : cases) {
    std::ranges::sort(members);
    do {
      for (const std::string& document : layouts_of(members)) {
        SCOPED_TRACE(document.substr(0, 200));
        const Outcome outcome = read(document, options);
        EXPECT_THAT(outcome.points, UnorderedElementsAreArray(points));
        EXPECT_EQ(std::ranges::count(outcome.messages, '\n'), warnings) << outcome.messages;
        EXPECT_FALSE(outcome.failed);
      }
    } while (std::ranges::next_permutation(members).found);
  }
}

TEST(Send, AKeyThatIsThereTwiceIsAnError) {
  const Outcome outcome = read(R"({"step": 1, "a": 1, "a": 2})");
  EXPECT_THAT(outcome.points, IsEmpty());
  EXPECT_THAT(outcome.messages, HasSubstr("two columns are called \"a\""));
}

TEST(Send, ABadRowOfADocumentCostsOnlyItself) {
  const std::string first = "  {\"step\": 1, \"a\": 1},\n";
  const std::string last = "  {\"step\": 3, \"a\": 3}\n";
  const std::vector<std::pair<std::string, std::string>> surroundings = {
      {"[\n" + first + "  ", ",\n" + last + "]"},
      {"{\"x\": {\"log\": [\n" + first + "  ", ",\n" + last + "]}}"},
      {"{\n\"log\": [\n  ", ",\n" + first + last + "]}"},
  };
  for (const std::string& row :
       {R"({"step": 2, "a": oops})"s, R"({"step": 2 "a": {"step": 9, "a": [9]}})"s,
        R"({"step": 2, "a": "\{"})"s, R"({"step": 2, "a": "cut)"s, "{\"step\": 2, \"a\": \xE9}"s,
        "{\"step\": 2, \"\xE9\": 2}"s, "7"s, "[1, 2]"s, "}"s,
        "{\"a\":" + std::string(40, '[') + std::string(40, ']') + "}"}) {
    for (const auto& [before, after] : surroundings) {
      const std::string document = std::string(before).append(row).append(after);
      const Outcome outcome = read(document);
      EXPECT_THAT(outcome.points, ElementsAre("a 1 1", "a 3 3")) << document;
      EXPECT_EQ(std::ranges::count(outcome.messages, '\n'), 1) << outcome.messages;
      // What is no object only counts as a row once the list is known to hold rows.
      if (document.starts_with("{\n") && (row == "7" || row == "[1, 2]")) continue;
      EXPECT_THAT(outcome.messages, HasSubstr("error: in: line 3: ")) << document;
    }
  }
}

TEST(Send, AMistakeBesideTheListCostsNoRow) {
  for (const std::string member :
       {R"("x": oops,)", R"("x": 1)", R"("x": [1 2],)", "\"x\": \"cut"}) {
    const Outcome outcome = read("{\n" + member + "\n\"log\": [{\"step\": 1, \"a\": 1}]\n}");
    EXPECT_THAT(outcome.points, ElementsAre("a 1 1")) << member;
    EXPECT_TRUE(outcome.failed);
  }
}

TEST(Send, ATimeInASmallerUnitIsRefusedWithItsRemedy) {
  const std::vector<std::pair<std::string, const char*>> times = {
      {"1700000000123", "milliseconds, so divide it by 1e3"},
      {"-1.7E+12", "milliseconds, so divide it by 1e3"},
      {"\"1,700,000,000,123\"", "milliseconds, so divide it by 1e3"},
      {"1700000000123456", "microseconds, so divide it by 1e6"},
      {"1700000000123456789", "nanoseconds, so divide it by 1e9"},
      {"1e30", "not in seconds since 1970: convert it"},
  };
  for (const auto& [time, remedy] : times) {
    for (const std::string& input :
         {"Wall time,step,a\n" + time + ",1,1\n1700000000.5,2,2\n",
          R"([{"step":1,"a":1,"wall_time":)" + time +
              R"(},{"step":2,"a":2,"wallTime":1700000000.5}])",
          R"({"step":[1,2],"a":[1,2],"wall_time":[)" + time + ",1700000000.5]}"}) {
      const Outcome outcome = read(input);
      EXPECT_THAT(outcome.points, ElementsAre("a 2 2@1700000000.5")) << input;
      EXPECT_THAT(outcome.messages, HasSubstr(remedy));
      EXPECT_TRUE(outcome.failed);
    }
  }
}

TEST(Send, CountsTheRowsOfAnInputWithoutSteps) {
  for (const char* input :
       {"#{\"t_start\": 1.5, \"env_id\": null}\nr,l\n1,2\n# resumed\nr,l\n3,4\n",
        "Rewards, 2nd try\n\nr;l\n\n1,0;2\n3;4\n", "{\"l\": 2, \"r\": 1}\n{\"l\": 4, \"r\": 3}\n",
        R"({"l": [2, 4], "r": [1, 3]})", R"({"episodes": [{"l": 2, "r": 1}, {"l": 4, "r": 3}]})"}) {
    EXPECT_THAT(clean_points(input, {.row_as_step = true}),
                ::testing::UnorderedElementsAre("r 0 1", "l 0 2", "r 1 3", "l 1 4"))
        << input;
  }
  EXPECT_THAT(clean_points("loss\n0.5\n", {.row_as_step = true}), ElementsAre("loss 0 0.5"));
  for (const char* input : {"1,2\n3,4\n", "a,b,c\n1,2\n"}) {
    EXPECT_TRUE(read(input, {.row_as_step = true}).failed);
  }
}

TEST(Send, ListsAndPrintedArraysAreNoMistakes) {
  const Outcome lists =
      read("{\"step\":1,\"a\":1,\"r\":[]}\n{\"step\":2,\"r\":[5]}\n{\"step\":3,\"r\":[5,6]}\n");
  const Outcome arrays = read("step,r,a\n1,\"[" + std::string(200, '\n') + "]\",1\n");
  for (const Outcome& outcome : {lists, arrays}) {
    EXPECT_THAT(outcome.points, ElementsAre("a 1 1"));
    EXPECT_FALSE(outcome.failed) << outcome.messages;
  }
}

TEST(Send, ARepeatedMistakeIsCountedAndHidesNoOther) {
  std::string table = "step,a\n";
  for (int i = 0; i < 1000; ++i) table += "x" + std::to_string(i) + ",1\n";
  const Outcome outcome = read(table + "1,2,3\n4,5\n");
  EXPECT_THAT(outcome.points, ElementsAre("a 4 5"));
  EXPECT_EQ(std::ranges::count(outcome.messages, '\n'), 12);
  EXPECT_THAT(outcome.messages, AllOf(HasSubstr("990 more, 1000 in all"),
                                      HasSubstr("line 1002: the row has 3 cells")));
}

TEST(Send, ReadsBackAnyNameThatExportWrites) {
  EXPECT_EQ(csv_cell("=1+1"), "'=1+1");
  EXPECT_EQ(csv_cell("'tis"), "'tis");
  constexpr std::string_view kAwkward = "=+-@'\" ,;\t\r\n#a1";
  std::mt19937 random(1);
  for (int round = 0; round < 3000; ++round) {
    std::string name(1 + random() % 5, ' ');
    for (char& c : name) c = kAwkward[random() % kAwkward.size()];
    const std::string cell = csv_cell(name);
    EXPECT_EQ(std::string_view("=+-@\t\r").find(cell[cell[0] == '"' ? 1 : 0]), std::string::npos);
    std::ostringstream table, point;
    table << "run,tag,step,value\n" << cell << ',' << cell << ",1,2\n";
    point << name << '/' << name << " 1 2";
    EXPECT_THAT(clean_points(table.str()), ElementsAre(point.str()));
    EXPECT_THAT(clean_points(cell + ",step\n2,1\n"), ElementsAre(name + " 1 2"));
  }
}

}  // namespace
}  // namespace tfeventd::cli
