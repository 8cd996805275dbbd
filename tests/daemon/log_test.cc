#include "daemon/log.h"

#include <fcntl.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <spdlog/spdlog.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <string>

#include "os/fd.h"

namespace tfeventd::daemon {
namespace {

using testing::EndsWith;

class LogToPipe : public testing::Test {
 protected:
  void SetUp() override {
    std::array<int, 2> ends{};
    ASSERT_EQ(pipe2(ends.data(), O_CLOEXEC), 0);
    reader_.reset(fdopen(ends[0], "r"));
    writer_ = os::Fd(ends[1]);
  }

  std::string next_line() {
    std::array<char, 256> line{};
    EXPECT_NE(std::fgets(line.data(), line.size(), reader_.get()), nullptr);
    return line.data();
  }

  std::unique_ptr<FILE, int (*)(FILE*)> reader_{nullptr, std::fclose};
  os::Fd writer_;
};

TEST_F(LogToPipe, LinesBelowTheLevelAreLeftOut) {
  const Log log(writer_.get(), LogLevel::kWarning);
  spdlog::info("quiet");
  spdlog::warn("loud");
  EXPECT_THAT(next_line(), EndsWith(" warning: loud\n"));
}

TEST_F(LogToPipe, AClientsTextCannotForgeALine) {
  const Log log(writer_.get(), LogLevel::kInfo);
  spdlog::info("a\nb\x1b[2J");
  EXPECT_THAT(next_line(), EndsWith("a\\x0ab\\x1b[2J\n"));
}

TEST_F(LogToPipe, TheJournalGetsAPriorityAndNoTime) {
  struct stat status{};
  ASSERT_EQ(fstat(writer_.get(), &status), 0);
  const std::string stream = std::to_string(status.st_dev) + ":" + std::to_string(status.st_ino);
  setenv("JOURNAL_STREAM", stream.c_str(), 1);
  const Log log(writer_.get(), LogLevel::kInfo);
  unsetenv("JOURNAL_STREAM");
  spdlog::error("bad");
  EXPECT_EQ(next_line(), "<3>bad\n");
}

TEST_F(LogToPipe, AFullPipeBlocksNoCallerAndEveryLineIsAccountedFor) {
  constexpr int kLines = 30'000;
  Log log(writer_.get(), LogLevel::kInfo);
  for (int i = 0; i < kLines; ++i) spdlog::info("a line that nobody reads yet");
  log.flush();

  int written = 0;
  int lost = 0;
  while (written + lost < kLines) {
    const std::string line = next_line();
    if (line.find("lines were lost") == std::string::npos) {
      ++written;
    } else {
      lost += std::stoi(line.substr(line.find("warning: ") + 9));
    }
  }
  EXPECT_GT(lost, 0);
  EXPECT_EQ(written + lost, kLines);
}

TEST_F(LogToPipe, AFailedWriteKillsNothingAndIsReportedLater) {
  std::array<int, 2> broken{};
  ASSERT_EQ(pipe2(broken.data(), O_CLOEXEC), 0);
  close(broken[0]);
  const os::Fd output(broken[1]);
  Log log(output.get(), LogLevel::kInfo);
  for (int i = 0; i < 2; ++i) {
    spdlog::info("into a pipe without a reader");
    log.flush();
  }

  ASSERT_GE(dup2(writer_.get(), output.get()), 0);
  spdlog::info("back");
  EXPECT_THAT(next_line(), EndsWith("back\n"));
  EXPECT_THAT(next_line(), testing::HasSubstr(": 2 log lines were lost"));
}

}  // namespace
}  // namespace tfeventd::daemon
