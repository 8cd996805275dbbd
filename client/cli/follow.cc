#include "cli/follow.h"

#include <chrono>
#include <map>
#include <thread>

#include "cli/output.h"
#include "cli/terminal.h"

namespace tfeventd::cli {
namespace {

std::vector<const Folder*> by_name(std::vector<const Folder*> runs) {
  std::ranges::sort(runs, {}, &Folder::name);
  return runs;
}

// It polls, since a network file system tells of no change that another machine makes.
[[noreturn]] void follow(const Selection& selection, const reading::Detail& detail, Report& report,
                         const Look& look) {
  using namespace std::chrono_literals;
  const reading::Choice choice = choice_of(selection);
  const reading::Listener listener = listener_for(report, OnDamage::kFollow);
  std::map<std::string, reading::Summarizer> summarizers;
  report.say_each_once();
  for (bool is_first = true;; is_first = false) {
    const auto began = std::chrono::steady_clock::now();
    std::error_code gone;  // Only at the start is a missing path a mistake.
    const bool exists = is_first || std::filesystem::exists(selection.path, gone);
    const std::vector<Folder> folders =
        exists ? reading::list_folders(selection.path, listener) : std::vector<Folder>();
    const auto listing_time = std::chrono::steady_clock::now() - began;

    std::vector<reading::RunSummary> runs;
    auto earlier = std::exchange(summarizers, {});
    for (const Folder* folder : by_name(reading::chosen_runs(folders, choice.runs))) {
      summarizers.insert(earlier.extract(folder->name));
      const auto entry = summarizers.try_emplace(folder->name, choice.tags, listener, detail).first;
      runs.push_back(entry->second.update(*folder));
    }
    reading::join_sub_runs(runs);
    look(runs);
    // Listing a large tree takes no more than a tenth of the time.
    std::this_thread::sleep_for(std::max<std::chrono::nanoseconds>(250ms, 9 * listing_time));
  }
}

}  // namespace

void look_at_runs(const Selection& selection, const reading::Detail& detail, bool follows,
                  Report& report, const Look& look) {
  if (follows) follow(selection, detail, report, look);
  const Source source(selection, report);
  report.begin_progress("reading", event_bytes(source.runs));
  const std::vector<reading::RunSummary> runs =
      reading::summarize(by_name(source.runs), source.choice.tags, source.listener, detail);
  report.end_progress();
  look(runs);
  warn_of_typos(source.choice, source.listener);
}

void Frames::show(const std::string& text) {
  std::string frame = prints_to_terminal() ? as_screen(text) : text;
  if (frame == shown_) return;
  print(frame);
  shown_ = std::move(frame);
}

}  // namespace tfeventd::cli
