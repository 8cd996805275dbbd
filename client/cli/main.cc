#include <unistd.h>

#include <google/protobuf/stubs/logging.h>
#include <CLI/CLI.hpp>

#include <clocale>
#include <iostream>

#include "cli/commands.h"

namespace tfeventd::cli {
namespace {

constexpr int kUsageStatus = 2;
constexpr const char* kPathHelp = "An event file or a log directory";

// Holds what the command line says, and executes the command once it is all parsed.
class CommandLine {
 public:
  explicit CommandLine(Report& report) : report_(report) {
    app_.set_version_flag("--version", "tfeventctl " TFEVENTD_VERSION);
    app_.add_option("--socket", socket_, "The daemon's socket (default: TFEVENTD_SOCKET)")
        ->type_name("PATH");
    app_.fallthrough();
    app_.require_subcommand(0, 1);
    describe_status();
    describe_send();
    describe_import();
    describe_export();
    describe_compact();
    add("verify", "Check that TensorBoard can read every record", verify_)
        .add_option("PATH", verify_.path, kPathHelp)
        ->required();
  }

  int run(int argc, char** argv) {
    try {
      app_.parse(argc, argv);
    } catch (const CLI::ParseError& failure) {
      return app_.exit(failure) == 0 ? 0 : kUsageStatus;
    } catch (const std::exception& failure) {
      report_.error(failure.what());
    }
    if (app_.get_subcommands().empty()) {
      std::cerr << app_.help();
      return kUsageStatus;
    }
    return report_.failed() ? 1 : 0;
  }

 private:
  template <typename Command>
  CLI::App& add(const char* name, const char* help, Command& command) {
    CLI::App& sub = *app_.add_subcommand(name, help);
    if constexpr (requires { command.socket; }) {
      sub.footer("--socket PATH or TFEVENTD_SOCKET chooses the daemon.");
    }
    sub.callback([this, &command] {
      if constexpr (requires { command.socket; }) command.socket = socket_;
      execute(command, report_);
    });
    return sub;
  }

  void describe_status() {
    CLI::App& sub = add("status", "Show the daemon's runs, clients, rates and errors", status_);
    sub.add_flag("--json", status_.json, "Print one JSON object on a line");
    sub.add_flag("--private", status_.is_private,
                 "Ask the daemon that your jobs have started for themselves");
    CLI::Option* watch = sub.add_flag("--watch", status_.watch, "Refresh until interrupted");
    sub.add_option("--interval", status_.interval_seconds, "Time between refreshes (default: 1)")
        ->option_text("SECONDS")
        ->check(CLI::Range(0.05, 86400.0))
        ->needs(watch);
  }

  void describe_send() {
    CLI::App& sub = add("send", "Log scalars from JSON lines or a table", send_);
    sub.add_option("FILE", send_.path, "The input (default: standard input)");
    sub.add_option("--run", send_.run, "The run to log to")->type_name("NAME")->required();
    sub.add_option("--tag", send_.reading.tag, "The tag for an input with one column of values")
        ->type_name("TAG");
    sub.add_option("--step-column", send_.reading.step_column,
                   "The column or key that holds the step (default: step)")
        ->type_name("NAME");
    sub.add_option("--decimal", send_.reading.decimal, "The decimal mark, if 1,234 is ambiguous")
        ->option_text("point|comma")
        ->transform(CLI::Transformer({{"point", "."}, {"comma", ","}}, CLI::ignore_case))
        ->check([](const std::string& mark) {
          return mark == "." || mark == "," ? "" : "use point or comma";
        });
  }

  void describe_import() {
    CLI::App& sub = add("import", "Stream existing event files through the daemon", import_);
    sub.add_option("PATH", import_.paths, "Event files or log directories")->required();
    sub.add_option("--run", import_.run, "The run to log to")->type_name("NAME")->required();
  }

  void describe_export() {
    CLI::App& sub = add("export", "Print every scalar: run, tag, step, wall_time, value", export_);
    sub.add_option("PATH", export_.path, kPathHelp)->required();
    sub.add_option("--format", export_.format, "Default: csv")
        ->option_text("csv|jsonl")
        ->transform(CLI::IsMember({"csv", "jsonl"}, CLI::ignore_case));
  }

  void describe_compact() {
    CLI::App& sub = add("compact", "Copy a log directory into one file a run", compact_);
    sub.add_option("SRC", compact_.source, "The log directory; never changed")->required();
    sub.add_option("DST", compact_.destination, "A new or empty folder")->required();
    sub.add_option("--drop", compact_.dropped_tags, "Leave out tags like 'weights/*'; repeatable")
        ->option_text("PATTERN")
        ->allow_extra_args(false);
    sub.add_option("--max-points", compact_.max_points, "Thin each tag to N points, 2 or more")
        ->option_text("N")
        ->check(CLI::Range(2U, UINT32_MAX));
  }

  Report& report_;
  CLI::App app_{"Works with tfeventd and with TensorBoard's event files.", "tfeventctl"};
  std::string socket_;
  StatusCommand status_;
  SendCommand send_;
  ImportCommand import_;
  ExportCommand export_;
  CompactCommand compact_;
  VerifyCommand verify_;
};

}  // namespace
}  // namespace tfeventd::cli

int main(int argc, char** argv) {
  // Tags are UTF-8 whatever the user's locale, and patterns and column widths must treat them so.
  std::setlocale(LC_CTYPE, "C.UTF-8");
  // A record that does not parse gets our own message, with its offset.
  const google::protobuf::LogSilencer silencer;
  tfeventd::cli::Report report(std::cerr, ::isatty(STDERR_FILENO) != 0);
  return tfeventd::cli::CommandLine(report).run(argc, argv);
}
