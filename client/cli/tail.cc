#include <array>
#include <bit>
#include <charconv>
#include <chrono>
#include <map>
#include <thread>

#include "cli/output.h"
#include "cli/source.h"
#include "cli/terminal.h"
#include "reading/run_summary.h"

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

size_t numbers_drawn(bool terminal) {
  return terminal ? 32 : 0;
}

void add_row(Rows& rows, const RunSummary& run, const TagSummary& tag, bool terminal) {
  if (tag.kind != Kind::kScalar) return;
  rows.push_back({name_cell(run.name), name_cell(tag.tag), std::to_string(tag.step),
                  rounded(tag.last), age_of(tag.wall_time)});
  if (terminal) rows.back().push_back(sparkline(tag.recent));
}

std::vector<const Folder*> by_name(std::vector<const Folder*> runs) {
  std::ranges::sort(runs, {}, &Folder::name);
  return runs;
}

// The last value of each scalar tag of each run, as the files grow.
class Follower {
 public:
  Follower(const reading::Choice& choice, const reading::Listener& listener, bool terminal)
      : choice_(choice), listener_(listener), terminal_(terminal) {}

  // Reads what `folders` have gained, and forgets the runs that they lack. For a terminal, it gives
  // a row for each tag; else only for those with news since the last call.
  Rows update(const std::vector<Folder>& folders) {
    Rows rows;
    std::map<std::string, Run> earlier = std::exchange(runs_, {});
    for (const Folder* folder : by_name(reading::chosen_runs(folders, choice_.runs))) {
      runs_.insert(earlier.extract(folder->name));
      Run& run = runs_.try_emplace(folder->name, choice_.tags, listener_, terminal_).first->second;
      const RunSummary summary = run.summarizer.update(*folder);
      std::map<std::string, State> shown = std::exchange(run.shown, {});
      for (const TagSummary& tag : summary.tags) {
        const State now{tag.points, tag.step, tag.wall_time, std::bit_cast<uint64_t>(tag.last)};
        if (terminal_ || shown[tag.tag] != now) add_row(rows, summary, tag, terminal_);
        if (!terminal_) run.shown[tag.tag] = now;
      }
    }
    return rows;
  }

 private:
  using State = std::tuple<uint64_t, int64_t, double, uint64_t>;

  struct Run {
    Run(const reading::Patterns& tags, const reading::Listener& listener, bool terminal)
        : summarizer(tags, listener, numbers_drawn(terminal)) {}

    reading::Summarizer summarizer;
    std::map<std::string, State> shown;  // By tag.
  };

  const reading::Choice& choice_;
  const reading::Listener& listener_;
  const bool terminal_;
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
  Follower follower(choice, listener, terminal);
  report.say_each_once();
  for (bool is_first = true;; is_first = false) {
    const auto began = std::chrono::steady_clock::now();
    std::error_code gone;  // Only at the start is a missing path a mistake.
    const bool exists = is_first || std::filesystem::exists(selection.path, gone);
    const std::vector<Folder> folders =
        exists ? reading::list_folders(selection.path, listener) : std::vector<Folder>();
    const auto listing_time = std::chrono::steady_clock::now() - began;
    const Rows rows = follower.update(folders);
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
  report.begin_progress("reading", event_bytes(source.runs));
  Rows rows;
  for (const RunSummary& run : reading::summarize(by_name(source.runs), source.choice.tags,
                                                  source.listener, numbers_drawn(terminal))) {
    for (const TagSummary& tag : run.tags) add_row(rows, run, tag, terminal);
  }
  report.end_progress();
  print(with_headings(std::move(rows), terminal));
  warn_of_typos(source.choice, source.listener);
}

}  // namespace tfeventd::cli
