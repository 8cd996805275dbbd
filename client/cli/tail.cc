#include <array>
#include <charconv>
#include <chrono>
#include <map>
#include <memory>
#include <thread>

#include "cli/output.h"
#include "cli/source.h"
#include "cli/terminal.h"
#include "reading/run_summary.h"
#include "text/quote.h"

namespace tfeventd::cli {
namespace {

using namespace std::chrono_literals;
using reading::RunSummary;
using reading::TagSummary;

std::string rounded(double number) {
  std::array<char, 32> digits;
  char* const first = digits.data();
  return {first,
          std::to_chars(first, first + digits.size(), number, std::chars_format::general, 6).ptr};
}

// The latest value of each scalar tag of each run, as the files grow.
class Tail {
 public:
  Tail(const reading::Choice& choice, const reading::Listener& listener)
      : choice_(choice), listener_(listener) {}

  // Reads what `folders` have gained, and forgets the runs that they lack.
  void update(const std::vector<Folder>& folders) {
    std::map<std::string, Run> earlier = std::exchange(runs_, {});
    for (const Folder* folder : reading::chosen_runs(folders, choice_.runs)) {
      Run& run = runs_[folder->name] = std::move(earlier[folder->name]);
      if (run.reader && run.reader->follow(*folder, listener_)) {
        run.summary.add_rest(*run.reader);
      } else {
        run = {std::make_unique<reading::RunReader>(*folder, choice_.tags, listener_)};
        run.summary = reading::summarize(*run.reader);
      }
    }
  }

  // For a terminal, a row for each tag; else only for those with news since the last call.
  Rows rows(bool terminal) {
    Rows rows;
    for (auto& [name, run] : runs_) {
      run.points_shown.resize(run.summary.tags.size());
      for (size_t i = 0; i < run.summary.tags.size(); ++i) {
        const TagSummary& tag = run.summary.tags[i];
        const bool has_news = std::exchange(run.points_shown[i], tag.points) != tag.points;
        if (tag.kind != Kind::kScalar || !(terminal || has_news)) continue;
        rows.push_back({text::printable(name), text::printable(tag.tag), std::to_string(tag.step),
                        rounded(tag.last), age_of(tag.wall_time)});
        if (terminal) rows.back().push_back(sparkline(tag.recent_numbers()));
      }
    }
    return rows;
  }

 private:
  struct Run {
    std::unique_ptr<reading::RunReader> reader;
    RunSummary summary;
    std::vector<uint64_t> points_shown;  // For each of its tags.
  };

  const reading::Choice& choice_;
  const reading::Listener& listener_;
  std::map<std::string, Run> runs_;
};

std::string with_headings(Rows rows, bool terminal) {
  rows.insert(rows.begin(), {"RUN", "TAG", "STEP", "VALUE", "AGE"});
  if (terminal) rows[0].emplace_back("RECENT");
  return aligned(rows);
}

// It polls, since a network file system tells of no change that another machine makes.
[[noreturn]] void follow(const Selection& selection, bool terminal, Report& report) {
  const reading::Choice choice = choice_of(selection);
  const reading::Listener listener = listener_for(report, OnDamage::kFollow);
  Tail tail(choice, listener);
  report.say_each_once();
  for (bool is_first = true;; is_first = false) {
    const auto began = std::chrono::steady_clock::now();
    std::error_code gone;  // Only at the start is a missing path a mistake.
    const bool exists = is_first || std::filesystem::exists(selection.path, gone);
    const std::vector<Folder> folders =
        exists ? reading::list_folders(selection.path, listener) : std::vector<Folder>();
    const auto listing_time = std::chrono::steady_clock::now() - began;
    tail.update(folders);
    const Rows rows = tail.rows(terminal);
    if (terminal) {
      print(as_screen(with_headings(rows, true)));
    } else if (is_first || !rows.empty()) {
      print(is_first ? with_headings(rows, false) : aligned(rows));
    }
    // Listing a large tree takes no more than a tenth of the time.
    std::this_thread::sleep_for(std::max<std::chrono::nanoseconds>(250ms, 9 * listing_time));
  }
}

}  // namespace

void execute(const TailCommand& command, Report& report) {
  const bool terminal = prints_to_terminal();
  if (command.follow) follow(command.selection, terminal, report);
  const Source source(command.selection, report);
  Tail tail(source.choice, source.listener);
  report.begin_progress("reading", event_bytes(source.runs));
  tail.update(source.folders);
  report.end_progress();
  print(with_headings(tail.rows(terminal), terminal));
  warn_of_typos(source.choice, source.listener);
}

}  // namespace tfeventd::cli
