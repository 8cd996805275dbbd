#include "client/fixture.h"
#include "record/end_mark.h"
#include "support/run_files.h"

namespace tfeventd::test {
namespace {

using testing::ElementsAre;

class Endings : public WithDaemon {
 protected:
  // The cause of each, or "finished".
  std::vector<std::string> ends(const std::string& run = "run") const {
    std::vector<std::string> found;
    for (const std::string& message : read_end_marks(daemon.logdir() / run)) {
      const auto mark = record::EndMark::from(message).value();
      found.emplace_back(mark.state == record::EndMark::State::kFinished ? "finished" : mark.cause);
    }
    return found;
  }

  std::string stored(const std::string& cause) {
    Writer writer = open();
    writer.end(Writer::Ending::kFailed, cause);
    writer.close();
    return ends().back();
  }
};

TEST_F(Endings, AnExceptionFailsTheRunsThatItCloses) {
  Writer handled = open("handled");
  Writer survivor = open("survivor");
  try {
    const Writer unwound = open("unwound");
    throw std::out_of_range("no such layer");
  } catch (const std::exception&) {
    handled.close();
    open("retry").close();
  }
  survivor.close();
  EXPECT_THAT(ends("unwound"), ElementsAre("a C++ exception"));
  EXPECT_THAT(ends("handled"), ElementsAre("std::out_of_range: no such layer"));
  EXPECT_THAT(ends("retry"), ElementsAre("finished"));
  EXPECT_THAT(ends("survivor"), ElementsAre("finished"));
}

TEST_F(Endings, AWritersFirstDeathStands) {
  Writer writer = open();
  writer.end(Writer::Ending::kKilled, "preempted");
  log_steps(writer, 0, 3);
  writer.end(Writer::Ending::kFailed, "no peers");
  writer.close();
  EXPECT_THAT(ends(), ElementsAre("preempted"));
}

TEST_F(Endings, AJobThatLogsOnAfterFinishingFinishesAgain) {
  Writer writer = open();
  writer.end(Writer::Ending::kFinished);
  writer.end(Writer::Ending::kFinished);
  log_steps(writer, 0, 3);
  writer.close();
  EXPECT_THAT(ends(), ElementsAre("finished", "finished"));
}

TEST_F(Endings, SecretsAreBlanked) {
  const pid_t child = fork_to([&] {
    ::setenv("MY_API_KEY", "abc123 ", 1);
    ::setenv("db_password", "p@ss/w\\rd", 1);
    ::setenv("SSH_KEY", "first-line\nsecond-line\n", 1);
    ::setenv("DATABASE_URL", "postgres://me:hunter2@db/x", 1);
    const std::pair<const char*, const char*> cases[]{
        {"bad key xabc123x", "bad key x***x"},
        {R"(p@ss/w\rd p%40ss%2fw%5Crd 'p@ss/w\\rd')", "*** *** '***'"},
        {R"(b'first-line\nsecond-line')", R"(b'***\n***')"},
        {"login hunter2 refused", "login *** refused"},
        {"https://ghp_x@host/a and ftp://u:a@b@host", "https://***@host/a and ftp://***@host"},
        {"s3://id:se/cret@bucket/a: se/cret", "s3://***@bucket/a: ***"},
        {"url: /a?sig=x%2B&b=1 /b#access_token=y (404)",
         "url: /a?sig=***&b=*** /b#access_token=*** (404)"},
        {"login(token='ab', user='me')", "login(token='***', user='me')"},
        {R"({"apiKey": "a b", "n": "c"})", R"({"apiKey": "***", "n": "c"})"},
        {"['tool', '--token', 'abcd1234']", "['tool', '--token', '***']"},
        {"Authorization: Bearer eyJ0.abc.1", "Authorization: Bearer ***"},
        {"\xff!", "?!"}};
    for (const auto& [cause, expected] : cases) EXPECT_EQ(stored(cause), expected);
  });
  EXPECT_EQ(status_of_child(child), 0);
}

TEST_F(Endings, WhatOnlyLooksLikeASecretStays) {
  const pid_t child = fork_to([&] {
    ::setenv("TOKENIZER_NAME", "bert-base", 1);
    ::setenv("USE_TOKEN", "false", 1);
    ::setenv("KEYTIMEOUT", "1", 1);
    for (const char* cause :
         {"KeyError: 'layer_12.weight'", "sorted(runs, key=lambda run: run.loss)",
          "hf://datasets/a/b@v1 http://host:80/@me", "bert-base is false at step 1",
          "Missing key(s) in state_dict: \"fc1.weight\"", "login(token=args.token)"}) {
      EXPECT_EQ(stored(cause), cause);
    }
  });
  EXPECT_EQ(status_of_child(child), 0);
}

}  // namespace
}  // namespace tfeventd::test
