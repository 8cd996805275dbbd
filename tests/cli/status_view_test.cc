#include "cli/status_view.h"

#include <gmock/gmock.h>
#include <google/protobuf/text_format.h>

namespace tfeventd::cli {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;

pb::Status status(const std::string& text) {
  pb::Status parsed;
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(text, &parsed));
  return parsed;
}

TEST(Status, RatesCoverTheTimeSinceTheLastSampleOrARestart) {
  const pb::Status now = status(
      "pid: 7 uptime_seconds: 10 events: 500 runs { name: 'a' directory: '/a' events: 300 }");
  const std::string before = " uptime_seconds: 8 events: 100 runs { directory: '/a' events: 250 }";
  EXPECT_THAT(status_json(now, status("pid: 7" + before)),
              AllOf(HasSubstr(R"("events":500,)"), HasSubstr(R"("events_per_second":200.0,)"),
                    HasSubstr(R"("events_per_second":25.0})")));
  EXPECT_THAT(status_json(now, status("pid: 6" + before)),
              HasSubstr(R"("events_per_second":50.0,)"));
}

TEST(Status, TableStartsWithHeldUpRunsAndKeepsNamesText) {
  const pb::Status now = status(
      "queue_bytes: 1572864 runs { name: 'a\\033[2J' } runs { name: 'z' held_up: 'disk full' }");
  EXPECT_THAT(status_table(now, now), AllOf(ContainsRegex("queue +1.5 MiB"),
                                            ContainsRegex("HELD UP\nz [^\n]*disk full\na.x1b")));
}

}  // namespace
}  // namespace tfeventd::cli
