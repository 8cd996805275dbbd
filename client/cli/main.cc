#include <unistd.h>

#include <google/protobuf/stubs/logging.h>
#include <CLI/CLI.hpp>

#include <clocale>
#include <iostream>

#include "cli/commands.h"
#include "launch/parent.h"
#include "reading/copying/spikes.h"

namespace tfeventd::cli {
namespace {

constexpr int kUsageStatus = 2;

// The rules between options that CLI11 cannot state. These throw CLI::ValidationError.

template <typename Command>
void check(const Command& /*command*/) {}

void check(const ExportCommand& command) {
  const bool makes_files = command.what == "images" || command.what == "audio";
  if (makes_files == command.into.empty()) {
    throw CLI::ValidationError(
        makes_files ? "--what " + command.what + " needs a folder for the files: give --into DIR"
                    : "--into is for --what images and --what audio: the others are printed");
  }
  if (command.what != "runs" && (command.min_max || command.sort)) {
    throw CLI::ValidationError("--min-max and --sort are for --what runs");
  }
}

void check(const PlotCommand& command) {
  if (command.selection.tags.empty()) {
    throw CLI::ValidationError("plot needs a tag: give --tag loss, or --tag '*' for all");
  }
}

void check(const CompactCommand& command) {
  if (command.keeps_spikes && command.max_points < reading::Spikes::kFewestPoints) {
    throw CLI::ValidationError("--keep-spikes needs --max-points " +
                               std::to_string(reading::Spikes::kFewestPoints) + " or more");
  }
}

void add_patterns(CLI::App& sub, const char* name, std::vector<std::string>& patterns,
                  const char* help) {
  sub.add_option(name, patterns, help)->option_text("PATTERN")->allow_extra_args(false);
}

void describe_selection(CLI::App& sub, Selection& selection) {
  sub.add_option("PATH", selection.path,
                 "An event file or a log directory; with the Python package, also a bucket's URL")
      ->required();
  add_patterns(sub, "--run", selection.runs, "Only runs like 'lr-0.1/*'; repeatable");
  add_patterns(sub, "--tag", selection.tags, "Only tags like 'val/*'; repeatable");
}

void describe_destination(CLI::App& sub, Destination& destination) {
  CLI::App& group = *sub.add_option_group("Where to");
  group.add_option("--run", destination.run, "The daemon's run to log to")->type_name("NAME");
  group.add_option("--directory", destination.directory, "The folder to log to; needs no service")
      ->type_name("DIR");
  group.require_option(1);
}

// What follows `run`, which no parser may touch. Null for other commands, and for `run --help`.
char** command_to_run(char** argv) {
  const auto is = [](const char* word, std::string_view text) { return word && word == text; };
  if (!is(argv[1], "run") || argv[2] == nullptr) return nullptr;
  if (is(argv[2], "--")) return argv[3] == nullptr ? nullptr : argv + 3;
  return argv[2][0] == '-' ? nullptr : argv + 2;
}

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
    describe_results();
    describe_export();
    describe_compact();
    add("verify", "Check that TensorBoard can read every record", verify_)
        .add_option("PATH", verify_.path, "An event file or a log directory")
        ->required();
    app_.add_subcommand("run", "Run a command, and stay until its events are stored")
        ->add_option("CMD", "The command and its arguments")
        ->required();
  }

  int run(int argc, char** argv) {
    try {
      if (char** command = command_to_run(argv)) {
        return launch::run_as_parent(command, std::bind_front(&Report::warn, &report_),
                                     std::bind_front(&Report::error, &report_));
      }
      app_.parse(argc, argv);
    } catch (const CLI::ParseError& failure) {
      return app_.exit(failure) == 0 ? 0 : kUsageStatus;
    } catch (const std::exception& failure) {
      report_.error(failure.what());
      if (command_to_run(argv) != nullptr) return kUsageStatus;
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
      check(command);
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
    describe_destination(sub, send_.destination);
    sub.add_option("--tag", send_.reading.tag, "The tag for an input with one column of values")
        ->type_name("TAG");
    CLI::Option* column = sub.add_option("--step-column", send_.reading.step_column,
                                         "The column or key that holds the step (default: step)")
                              ->type_name("NAME");
    sub.add_flag("--row-as-step", send_.reading.row_as_step,
                 "Number the rows from 0, for an input without steps")
        ->excludes(column);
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
    describe_destination(sub, import_.destination);
  }

  void describe_results() {
    CLI::App& list = add("ls", "List the runs: last step, age, state, cause and first NaN", list_);
    describe_selection(list, list_.selection);
    list.add_flag("--json", list_.json, "Print a JSON line for each run");
    describe_selection(add("show", "Show one run: jobs, traceback, settings and scalars", show_),
                       show_.selection);
    CLI::App& plot = add("plot", "Draw the curves of the chosen tags", plot_);
    describe_selection(plot, plot_.selection);
    plot.add_flag("--log", plot_.is_logarithmic, "Use a logarithmic axis for the values");
    plot.add_flag("-f,--follow", plot_.follow, "Go on as the runs grow and new ones appear");
    CLI::App& tail = add("tail", "Show the latest value of each scalar tag", tail_);
    describe_selection(tail, tail_.selection);
    tail.add_flag("-f,--follow", tail_.follow, "Go on as the runs grow and new ones appear");
  }

  void describe_export() {
    CLI::App& sub = add("export", "Print scalars, a row for each run, or other data", export_);
    describe_selection(sub, export_.selection);
    sub.add_option("--what", export_.what, "Default: scalars")
        ->option_text("scalars|runs|text|histograms|images|audio")
        ->transform(CLI::IsMember({"scalars", "runs", "text", "histograms", "images", "audio"},
                                  CLI::ignore_case));
    sub.add_option("--into", export_.into, "The folder for images or audio")->type_name("DIR");
    sub.add_flag("--min-max", export_.min_max, "For runs: add each tag's minimum and maximum");
    CLI::Option* sort =
        sub.add_option("--sort", export_.sort, "For runs: the least of this column first")
            ->type_name("COLUMN");
    sub.add_flag("--descending", export_.descending, "The greatest first")->needs(sort);
    sub.add_option("--format", export_.format, "Default: csv")
        ->option_text("csv|jsonl|table")
        ->transform(CLI::IsMember({"csv", "jsonl", "table"}, CLI::ignore_case));
  }

  void describe_compact() {
    CLI::App& sub = add("compact", "Copy a log directory into one file a run", compact_);
    sub.add_option("SRC", compact_.source, "The log directory; never changed")->required();
    sub.add_option("DST", compact_.destination, "A new or empty folder")->required();
    add_patterns(sub, "--drop", compact_.dropped_tags,
                 "Leave out tags like 'weights/*'; repeatable");
    add_patterns(sub, "--exclude", compact_.excluded_files,
                 "Leave out other files like '*.ckpt'; repeatable");
    sub.add_option("--max-points", compact_.max_points, "Thin each tag to N points, 2 or more")
        ->option_text("N")
        ->check(CLI::Range(2U, UINT32_MAX));
    sub.add_flag("--keep-spikes", compact_.keeps_spikes,
                 "Thin scalars to their extremes and NaNs, not evenly");
  }

  Report& report_;
  CLI::App app_{"Works with tfeventd and with TensorBoard's event files.", "tfeventctl"};
  std::string socket_;
  StatusCommand status_;
  SendCommand send_;
  ImportCommand import_;
  ListCommand list_;
  ShowCommand show_;
  PlotCommand plot_;
  TailCommand tail_;
  ExportCommand export_;
  CompactCommand compact_;
  VerifyCommand verify_;
};

}  // namespace
}  // namespace tfeventd::cli

int main(int argc, char** argv) {
  // Tags are UTF-8 whatever the user's locale, and patterns and column widths must treat them so.
  std::setlocale(LC_CTYPE, "C.UTF-8");
  // A reply that does not parse gets our own message.
  const google::protobuf::LogSilencer silencer;
  tfeventd::cli::Report report(std::cerr, ::isatty(STDERR_FILENO) != 0);
  return tfeventd::cli::CommandLine(report).run(argc, argv);
}
