#include <algorithm>
#include <map>

#include "cli/follow.h"
#include "cli/output.h"
#include "cli/state_cell.h"
#include "cli/text_chart.h"

namespace tfeventd::cli {
namespace {

using reading::RunSummary;
using reading::TagSummary;

constexpr size_t kFewestPlotRows = 5;
constexpr size_t kUsualPlotRows = 10;  // Where the output has to scroll anyway.
constexpr size_t kMostPlotRows = 40;

struct Trace {
  const RunSummary* run;
  const TagSummary* tag;
  size_t pen;
};

// A pipe is taken for a terminal of the usual size.
Screen plot_screen() {
  Screen screen = Screen::now();
  if (screen.columns == Screen::kEndless) screen.columns = 80;
  if (screen.rows == Screen::kEndless) screen.rows = 23;
  return screen;
}

// Where there are too few pens, they go first to the curves that one would ask about.
void hand_out_pens(std::vector<Trace>& traces) {
  double least = HUGE_VAL;
  double greatest = -HUGE_VAL;
  for (const Trace& trace : traces) {
    least = std::fmin(least, trace.tag->min);
    greatest = std::fmax(greatest, trace.tag->max);
  }
  std::ranges::stable_partition(traces, [&](const Trace& trace) {
    return trace.tag->first_nan || trace.tag->min == least || trace.tag->max == greatest;
  });
  const auto named = std::span(traces).first(std::min(traces.size(), Pen::kDistinct));
  std::ranges::sort(named, {}, &Trace::run);
  for (size_t index = 0; index < traces.size(); ++index) traces[index].pen = index;
}

// One tag's title, chart and legend.
class Figure {
 public:
  Figure(const std::vector<Trace>& traces, const Screen& screen, bool is_logarithmic)
      : title_(without_middle(name_cell(traces[0].tag->tag), screen.columns)),
        chart_(screen, {!screen.has_colour && traces.size() > 1, is_logarithmic}) {
    for (size_t index = traces.size(); index-- > 0;) {
      chart_.add(traces[index].tag->outline, Pen::number(traces[index].pen));
    }
    Rows entries;
    for (const auto& [run, tag, pen] : traces) {
      if (pen >= Pen::kDistinct) break;
      entries.push_back({chart_.sample_of(Pen::number(pen)) + ' ' +
                             without_middle(name_cell(run->name), screen.columns / 2 - 3),
                         rounded(tag->last, 4)});
      const RunState state = run->ending.state_at(reading::wall_time_now());
      const bool is_usual = state == RunState::kFinished || state == RunState::kUnknown;
      std::string note = is_usual ? "" : state_cell(state, screen);
      if (tag->first_nan)
        note += (note.empty() ? "! at " : " ! at ") + std::to_string(tag->first_nan->step);
      entries.back().push_back(note);
    }
    legend_ = in_columns(aligned_lines(entries), screen.columns);
    if (traces.size() == entries.size()) return;
    legend_.push_back(chart_.sample_of(Pen::number(Pen::kDistinct)) + ' ' +
                      counted(traces.size() - entries.size(), "more run") + ": choose with --run");
  }

  // With the empty line that parts it from the next.
  size_t rows_around_plot() const { return TextChart::kAxisRows + legend_.size() + 2; }

  std::string text(size_t plot_rows) const {
    return title_ + '\n' + joined(chart_.draw(plot_rows)) + joined(legend_);
  }

 private:
  std::string title_;
  TextChart chart_;
  Lines legend_;
};

// A run has the same pen in each, if there are enough.
std::vector<Figure> figures_of(const std::vector<RunSummary>& runs, const Screen& screen,
                               bool is_logarithmic) {
  std::map<std::string_view, std::vector<Trace>> by_tag;
  size_t pens = 0;
  for (const RunSummary& run : runs) {
    const size_t pen = pens;
    for (const TagSummary& tag : run.tags) {
      if (tag.kind != Kind::kScalar) continue;
      by_tag[tag.tag].push_back({&run, &tag, pen});
      pens = pen + 1;
    }
  }
  std::vector<Figure> figures;
  for (auto& [tag, traces] : by_tag) {
    if (pens > Pen::kDistinct) hand_out_pens(traces);
    figures.emplace_back(traces, screen, is_logarithmic);
  }
  return figures;
}

// The rows that each can have for its plot, if they share one screen.
size_t plot_rows(std::span<const Figure> figures, size_t screen_rows) {
  size_t around = 0;
  for (const Figure& figure : figures) around += figure.rows_around_plot();
  return (std::max(screen_rows + 1, around) - around) / figures.size();
}

std::string page_of(const std::vector<Figure>& figures, const Screen& screen, bool must_fit) {
  std::span shown(figures);
  size_t room = screen.rows;
  if (must_fit && figures.size() > 1 && plot_rows(shown, room) < kFewestPlotRows) {
    room = std::max<size_t>(room, 1) - 1;
    size_t count = 1;
    while (plot_rows(shown.first(count + 1), room) >= kFewestPlotRows) ++count;
    shown = shown.first(count);
  }
  size_t rows = plot_rows(shown, room);
  if (rows < kFewestPlotRows) rows = must_fit ? kFewestPlotRows : kUsualPlotRows;
  std::string page;
  for (const Figure& figure : shown) {
    page += (page.empty() ? "" : "\n") + figure.text(std::min(rows, kMostPlotRows));
  }
  if (shown.size() == figures.size()) return page;
  return page + "… and " + counted(figures.size() - shown.size(), "more tag") +
         ": choose with --tag\n";
}

}  // namespace

void execute(const PlotCommand& command, Report& report) {
  Frames frames;
  const auto look = [&](const std::vector<RunSummary>& runs) {
    const Screen screen = plot_screen();
    const std::vector<Figure> figures = figures_of(runs, screen, command.is_logarithmic);
    if (figures.empty()) {
      if (command.follow) return frames.show("no scalar has such a tag yet\n");
      return report.error("no scalar has such a tag: `tfeventctl tail` lists those that there are");
    }
    const std::string page = page_of(figures, screen, command.follow && prints_to_terminal());
    command.follow ? frames.show(page) : print(page);
  };
  // A window may be made wider while it follows.
  const size_t columns = std::max<size_t>(plot_screen().columns, command.follow ? 256 : 0);
  look_at_runs(command.selection, {.buckets = TextChart::kBucketsAColumn * columns}, command.follow,
               report, look);
}

}  // namespace tfeventd::cli
