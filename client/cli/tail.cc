#include <algorithm>
#include <bit>
#include <map>

#include "cli/follow.h"
#include "cli/output.h"
#include "cli/text_chart.h"

namespace tfeventd::cli {
namespace {

using reading::RunSummary;
using reading::TagSummary;

constexpr size_t kMostBars = 32;

struct Latest {
  const RunSummary* run;
  const TagSummary* tag;
};

std::vector<Latest> scalars_of(const RunSummary& run) {
  std::vector<Latest> scalars;
  for (const TagSummary& tag : run.tags) {
    if (tag.kind == Kind::kScalar) scalars.push_back({&run, &tag});
  }
  return scalars;
}

Rows rows_of(const std::vector<Latest>& scalars, bool has_headings) {
  Rows rows;
  if (has_headings) rows.push_back({"RUN", "TAG", "STEP", "VALUE", "AGE"});
  for (const auto& [run, tag] : scalars) {
    rows.push_back({name_cell(run->name), name_cell(tag->tag), std::to_string(tag->step),
                    rounded(tag->last), age_of(tag->wall_time)});
  }
  return rows;
}

// Names give way until a small curve fits.
std::string with_curves(const std::vector<Latest>& scalars, size_t columns) {
  constexpr size_t kFewestBars = 8;
  Rows rows = rows_of(scalars, true);
  const Alignment whole(rows);
  const size_t others = whole.start_of(5) - whole.start_of(2) + kFewestBars;
  const std::vector<size_t> names =
      fair_shares({whole.start_of(1), whole.start_of(2) - whole.start_of(1)},
                  std::max(columns, others + 20) - others);
  for (auto& row : rows) {
    for (const size_t name : {0, 1}) row[name] = without_middle(row[name], names[name] - 2);
  }
  const size_t taken = Alignment(rows).start_of(5);
  const size_t bars = std::max(columns, taken + kFewestBars) - taken;
  rows[0].emplace_back("CURVE");
  for (size_t i = 0; i < scalars.size(); ++i) {
    rows[i + 1].push_back(sparkline(scalars[i].tag->outline, bars));
  }
  return aligned(rows);
}

// Each run gets an equal share of the rows. If there are too few, the latest to log come first.
std::string screenful(const std::vector<RunSummary>& runs, const Screen& screen) {
  std::vector<std::vector<Latest>> by_run;
  size_t total = 0;
  for (const RunSummary& run : runs) {
    std::vector<Latest> scalars = scalars_of(run);
    total += scalars.size();
    if (!scalars.empty()) by_run.push_back(std::move(scalars));
  }
  const size_t room = total < screen.rows ? total : std::max<size_t>(screen.rows, 3) - 2;
  const size_t runs_left_out = by_run.size() - std::min(by_run.size(), room);
  if (runs_left_out > 0) {
    std::ranges::stable_sort(by_run, std::greater(),
                             [](auto& one) { return one[0].run->last_time; });
    by_run.resize(room);
    std::ranges::sort(by_run, {}, [](auto& one) { return one[0].run; });
  }
  std::vector<size_t> wants(by_run.size());
  std::ranges::transform(by_run, wants.begin(), std::ranges::size);
  const std::vector<size_t> shares = fair_shares(wants, room);
  std::vector<Latest> shown;
  for (size_t run = 0; run < by_run.size(); ++run) {
    std::copy_n(by_run[run].begin(), shares[run], std::back_inserter(shown));
  }
  std::string text = with_curves(shown, screen.columns);
  if (shown.size() == total) return text;
  return text + "… and " + counted(total - shown.size(), "more row") +
         (runs_left_out > 0 ? ", with all of " + counted(runs_left_out, "run") : "") +
         ": choose with --run and --tag\n";
}

// Prints the tags that have changed since it last did.
class News {
 public:
  void print_of(const std::vector<RunSummary>& runs) {
    std::vector<Latest> changed;
    auto earlier = std::exchange(printed_, {});
    for (const RunSummary& run : runs) {
      for (const Latest& scalar : scalars_of(run)) {
        const TagSummary& tag = *scalar.tag;
        const Value now{tag.points, tag.step, tag.wall_time, std::bit_cast<uint64_t>(tag.last)};
        if (earlier[run.name][tag.tag] != now) changed.push_back(scalar);
        printed_[run.name][tag.tag] = now;
      }
    }
    print(aligned(rows_of(changed, std::exchange(is_first_, false))));
  }

 private:
  using Value = std::tuple<uint64_t, int64_t, double, uint64_t>;

  std::map<std::string, std::map<std::string, Value>> printed_;  // By run and tag.
  bool is_first_ = true;
};

}  // namespace

void execute(const TailCommand& command, Report& report) {
  const bool terminal = prints_to_terminal();
  News news;
  Frames frames;
  const auto look = [&](const std::vector<RunSummary>& runs) {
    if (!terminal) return news.print_of(runs);
    if (command.follow) return frames.show(screenful(runs, Screen::now()));
    print(screenful(runs, {.columns = Screen::now().columns}));
  };
  look_at_runs(command.selection, {.buckets = terminal ? kMostBars : 0}, command.follow, report,
               look);
}

}  // namespace tfeventd::cli
