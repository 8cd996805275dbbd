#include "daemon/config.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <stdexcept>

namespace tfeventd::daemon {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;
using testing::StartsWith;

Config parse(std::string_view text) {
  return parse_config(text, "/etc/x/a.toml");
}

std::string mistakes_in(std::string_view text) {
  try {
    parse(text);
  } catch (const std::runtime_error& error) {
    return error.what();
  }
  return "none";
}

constexpr std::string_view kEveryKey = R"(logdir = "/data/größe \"1\""
socket = "/run/s"
socket_mode = "0660"
per_user = true
reader_group = "root"
metrics_listen = "[::1]:9464"
log_level = "warning"
when_full = "drop"
rotate_bytes = "2 KiB"
sync_interval_seconds = 0.25
drain_timeout_seconds = 3
idle_exit_seconds = 4
max_event_bytes = "5 MiB"
queue_bytes = "6 MiB"
max_backlog_bytes = "7 MiB"
max_run_name_bytes = "8 bytes"
max_run_name_levels = 9
max_connections_per_user = 10
max_open_runs_per_user = 11
max_ring_bytes_per_user = "12 GiB"
max_open_files = 13
max_disk_bytes_per_user = "14 GiB"
min_free_bytes = "15 MiB"
)";

TEST(Config, EachKeySetsItsOwnMember) {
  const Config config = parse(kEveryKey);
  const Settings& s = config.server;
  EXPECT_EQ(s.logdir, "/data/größe \"1\"");
  EXPECT_EQ(s.socket, "/run/s");
  EXPECT_EQ(s.socket_mode, 0660U);
  EXPECT_EQ(config.log_level, LogLevel::kWarning);
  EXPECT_TRUE(s.drop_when_full);
  EXPECT_EQ(s.rotate_bytes, 2048U);
  EXPECT_EQ(s.sync_interval, 250ms);
  EXPECT_EQ(s.drain_timeout, 3s);
  EXPECT_EQ(s.idle_exit, 4s);
  EXPECT_EQ(s.max_event_bytes, 5U << 20);
  EXPECT_EQ(s.queue_bytes, 6U << 20);
  EXPECT_EQ(s.max_backlog_bytes, 7U << 20);
  EXPECT_EQ(s.max_run_name_bytes, 8U);
  EXPECT_EQ(s.max_run_name_levels, 9U);
  EXPECT_EQ(s.max_connections_per_user, 10U);
  EXPECT_EQ(s.max_open_runs_per_user, 11U);
  EXPECT_EQ(s.max_ring_bytes_per_user, uint64_t{12} << 30);
  EXPECT_EQ(s.max_open_files, 13U);
  EXPECT_TRUE(s.per_user);
  EXPECT_EQ(s.reader_group, 0U);
  EXPECT_EQ(s.metrics_listen, "[::1]:9464");
  EXPECT_EQ(s.max_disk_bytes_per_user, uint64_t{14} << 30);
  EXPECT_EQ(s.min_free_bytes, 15U << 20);
}

TEST(Config, PrintsWhatItRead) {
  EXPECT_THAT(format_config(parse(kEveryKey)), StartsWith(std::string(kEveryKey)));
}

TEST(Config, AnEmptyFileLeavesTheDefaults) {
  EXPECT_EQ(format_config(parse("")), format_config({}));
}

TEST(Config, SizesTakeUnits) {
  const std::pair<std::string, uint64_t> cases[] = {
      {"4096", 4096},           {"1e9", 1'000'000'000},    {"'4096'", 4096},
      {"'128MiB'", 128U << 20}, {"' 1.5 gib '", 3U << 29}, {"'2 MB'", 2'000'000},
      {"'0.1 MiB'", 104'858},   {"'1 TiB'", 1ULL << 40},   {"'2\u00a0KiB'", 2048},
  };
  for (const auto& [value, bytes] : cases) {
    EXPECT_EQ(parse("rotate_bytes = " + value).server.rotate_bytes, bytes) << value;
  }
}

TEST(Config, ANumberMayBeInQuotes) {
  EXPECT_EQ(parse("max_open_files = '20000'").server.max_open_files, 20'000U);
  EXPECT_EQ(parse("sync_interval_seconds = '2.5'").server.sync_interval, 2500ms);
}

TEST(Config, PathsStartFromTheFileOrFromHome) {
  setenv("HOME", "/home/me", 1);
  EXPECT_EQ(parse("logdir = './runs/'").server.logdir.native(), "/etc/x/runs");
  EXPECT_EQ(parse("logdir = '../runs'").server.logdir.native(), "/etc/x/../runs");
  EXPECT_EQ(parse("logdir = '~/runs'").server.logdir.native(), "/home/me/runs");
}

std::string utf16(std::u16string_view text, bool big_endian) {
  std::string bytes;
  for (char16_t unit : text) {
    bytes += static_cast<char>(big_endian ? unit >> 8 : unit);
    bytes += static_cast<char>(big_endian ? unit : unit >> 8);
  }
  return bytes;
}

TEST(Config, HowTheFileWasSavedMakesNoDifference) {
  const std::string forms[] = {
      "\xef\xbb\xbflogdir = '/é😀'\nwhen_full = 'drop'\n",
      "logdir = '/é😀'\n\xef\xbb\xbfwhen_full = 'drop'\n",
      "logdir = '/é😀'\r\nwhen_full = 'DROP'\r\n",
      "logdir = '/é😀'\rwhen_full = 'drop'",
      "# gr\xf6\xdf\x65 in Latin-1\n\n\tlogdir='/é😀'  \n  when_full = \"drop\" # why\n",
      utf16(u"\ufefflogdir = '/é😀'\r\nwhen_full = 'drop'\r\n", false),
      utf16(u"\ufefflogdir = '/é😀'\nwhen_full = 'drop'\n", true),
      utf16(u"logdir = '/é😀'\nwhen_full = 'drop'\n", false),
      utf16(u"\ufeff#設定\xD83D\nlogdir = '/é😀'\nwhen_full = 'drop'\n", false),
  };
  for (const std::string& form : forms) {
    const Config config = parse(form);
    EXPECT_EQ(config.server.logdir, "/é😀") << form;
    EXPECT_TRUE(config.server.drop_when_full) << form;
  }
}

TEST(Config, Utf16ThatCannotBeReadNamesTheRemedy) {
  for (const bool big_endian : {false, true}) {
    EXPECT_THAT(mistakes_in(utf16(u"#設定上\nwhen_full = 'drop'\n", big_endian)),
                HasSubstr("UTF-16 without a byte-order mark does: save it as UTF-8"));
    EXPECT_THAT(mistakes_in(utf16(u"\ufeff\nlogdir = '/\xD83D'\n", big_endian)),
                HasSubstr(":2: logdir: the line is not UTF-8: save the file as UTF-8"));
  }
}

TEST(Config, AMistakeNamesFileLineKeyAndCause) {
  const std::array<std::string, 3> cases[] = {
      {"colour = 1", "colour", "unknown key: tfeventd --check-config lists"},
      {"log_dir = '/x'", "log_dir", "did you mean logdir?"},
      {"Queue-Bytes = 1", "Queue-Bytes", "did you mean queue_bytes?"},
      {"sync_interval = 5", "sync_interval", "did you mean sync_interval_seconds?"},
      {"[daemon]", "daemon", "no sections"},
      {"queue_bytes = 256", "queue_bytes", "a size from 1 MiB to"},
      {"queue_bytes = -1", "queue_bytes", "not -1"},
      {"queue_bytes = '256M'", "queue_bytes", "\"256M\" is no size"},
      {"queue_bytes = '1,5 GiB'", "queue_bytes", "is no size"},
      {"queue_bytes = 'inf'", "queue_bytes", "a size from"},
      {"queue_bytes = 256 MiB", "queue_bytes", "in quotes"},
      {"max_event_bytes = '2 GiB'", "max_event_bytes", "from 1 KiB to 1 GiB, not \"2 GiB\""},
      {"max_open_files = 1.5", "max_open_files", "a whole number from 1"},
      {"max_open_files = true", "max_open_files", "not true"},
      {"max_open_files = [1]", "max_open_files", "not a list"},
      {"max_open_files = 4,096", "max_open_files", "a number like 4096"},
      {"sync_interval_seconds = 0", "sync_interval_seconds", "seconds from 0.001"},
      {"sync_interval_seconds = nan", "sync_interval_seconds", "not nan"},
      {"sync_interval_seconds = '5s'", "sync_interval_seconds", "a number of seconds"},
      {"when_full = 'wait'", "when_full", "\"wait\" is not one of \"block\", \"drop\""},
      {"when_full = drop", "when_full", "in quotes"},
      {"when_full: 'drop'", "when_full", "key = value"},
      {"when_full = “drop”", "when_full", "typographic quotes"},
      {"when_full =\u00a0'drop'", "when_full", "no-break"},
      {"log_level = 'info'", "log_level", "set twice"},
      {"socket_mode = 660", "socket_mode", "a mode in quotes"},
      {"socket_mode = '0680'", "socket_mode", "a mode in quotes"},
      {"per_user = 1", "per_user", "true or false"},
      {"reader_group = 'no such group'", "reader_group", "a group that exists"},
      {"reader_group = 'root'", "reader_group", "without per_user"},
      {"max_disk_bytes_per_user = '1 GiB'", "max_disk_bytes_per_user", "without per_user"},
      {"metrics_listen = 9464", "metrics_listen", "an address and a port"},
      {"metrics_listen = '127.0.0.1'", "metrics_listen", "an address and a port"},
      {"logdir = 7", "logdir", "text in quotes"},
      {"logdir = ''", "logdir", "empty"},
      {"logdir = '/x", "logdir", "string"},
      {"logdir = '$HOME/runs'", "logdir", "not expanded"},
      {"logdir = '~other/runs'", "logdir", "whose home"},
      {"logdir = '/gr\xf6\xdf'", "logdir", "not UTF-8"},
      {R"(logdir = "C:\Users")", "logdir", "backslash"},
      {R"(logdir = "logs\runs")", "logdir", "control character"},
      {"socket = '/" + std::string(200, 's') + "'", "socket", "107"},
      {R"("\u001b[2J" = 1)", "\\x1b[2J", "unknown key"},
  };
  for (const auto& [line, key, cause] : cases) {
    const std::string message = mistakes_in("# comment\r\nlog_level = 'info'\r\n" + line + "\r\n");
    EXPECT_THAT(message, StartsWith("/etc/x/a.toml:3: " + key + ": ")) << line;
    EXPECT_THAT(message, HasSubstr(cause)) << line;
  }
}

TEST(Config, AllMistakesAreListedInTheFilesOrder) {
  EXPECT_THAT(mistakes_in("zebra = 1\nlogdir = '/x'\napple = 2"),
              testing::MatchesRegex("[^\n]*:1: zebra[^\n]*\n[^\n]*:3: apple[^\n]*"));
}

TEST(Config, AFileThatIsNoConfigIsNamed) {
  const auto fails_with = [](const char* words) {
    return testing::ThrowsMessage<std::runtime_error>(HasSubstr(words));
  };
  EXPECT_THAT([] { read_config("/no/such.toml"); }, fails_with("\"/no/such.toml\": No such file"));
  EXPECT_THAT([] { read_config("/"); }, fails_with("Is a directory"));
  EXPECT_THAT([] { read_config("/dev/zero"); }, fails_with("larger than 1 MiB"));
  EXPECT_THAT(mistakes_in(std::string(64, '\0')), HasSubstr("save it as UTF-8"));
}

}  // namespace
}  // namespace tfeventd::daemon
