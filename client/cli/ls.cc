#include "cli/output.h"
#include "cli/row_format.h"
#include "cli/source.h"
#include "cli/state_cell.h"
#include "reading/run_summary.h"
#include "text/quote.h"

namespace tfeventd::cli {
namespace {

using reading::RunSummary;

std::string json_lines(const std::vector<RunSummary>& runs) {
  const RowFormat format(
      RowFormat::Style::kJson, prints_to_terminal(),
      {"run", "last_step", "last_time", "tags", "bytes", "died", "state", "cause", "first_nan"});
  std::string out;
  for (const RunSummary& run : runs) {
    out += format.start(0) + format.text(run.name) + format.start(1);
    const std::optional<int64_t> step = run.last_step();
    out += step ? std::to_string(*step) : format.nothing();
    out += format.start(2);
    if (run.last_time) format.append_real(out, *run.last_time);
    if (!run.last_time) out += format.nothing();
    out += format.start(3) + '[';
    for (const reading::TagSummary* tag : run.named_tags()) {
      out += (out.back() == '[' ? "" : ",") + format.text(tag->tag);
    }
    out += ']' + format.start(4) + std::to_string(run.bytes) + format.start(5);
    out.append(RowFormat::truth(run.ending.has_died())).append(format.start(6));
    out += format.text(name_of(run.ending.state_at(reading::wall_time_now()))) + format.start(7);
    out += run.ending.has_died() ? format.text(run.ending.cause) : format.nothing();
    out += format.start(8);
    const reading::TagSummary* nan = run.first_nan();
    out += nan == nullptr ? format.nothing()
                          : R"({"tag":)" + format.text(nan->tag) + R"(,"step":)" +
                                std::to_string(nan->first_nan->step) + '}';
    out += format.end();
  }
  return out;
}

std::string note_on(const RunSummary& run) {
  std::string note;
  if (const reading::TagSummary* nan = run.first_nan()) {
    note = name_cell(nan->tag) + " is " + rounded(nan->first_nan->number) + " at step " +
           std::to_string(nan->first_nan->step);
  }
  if (!run.ending.has_died()) return note;
  return note + (note.empty() ? "" : "; ") + "died: " + text::printable(run.ending.first_line());
}

// A note that has no room in its row gets a line of its own.
std::string table(const std::vector<RunSummary>& runs, const Screen& screen) {
  Rows rows{{"RUN", "STEP", "AGE", "TAGS", "SIZE", "STATE", "NOTE"}};
  const double now = reading::wall_time_now();
  for (const RunSummary& run : runs) {
    const std::optional<int64_t> step = run.last_step();
    rows.push_back({name_cell(run.name), step ? std::to_string(*step) : "-", age_of(run.last_time),
                    std::to_string(run.named_tags().size()), rounded_bytes(run.bytes),
                    state_cell(run.ending.state_at(now), screen), note_on(run)});
  }
  const Alignment alignment(rows);
  const size_t room = screen.columns - std::min(screen.columns, alignment.start_of(6));
  if (room < rows[0].back().size()) rows[0].back().clear();
  std::string text;
  for (auto& row : rows) {
    const std::string below = columns_taken(row.back()) > room ? std::exchange(row.back(), "") : "";
    text += alignment.line(row) + '\n';
    if (!below.empty()) text += without_end("  └ " + below, screen.columns) + '\n';
  }
  return text;
}

}  // namespace

void execute(const ListCommand& command, Report& report) {
  const Source source(command.selection, report);
  report.begin_progress("reading", event_bytes(source.runs));
  std::vector<RunSummary> runs =
      reading::summarize(source.runs, source.choice.tags, source.listener);
  report.end_progress();
  if (!source.choice.tags.chooses_all()) {
    std::erase_if(runs, [](const RunSummary& run) { return run.tags.empty(); });
  }
  print(command.json ? json_lines(runs) : table(runs, Screen::now()));
  warn_of_typos(source.choice, source.listener);
}

}  // namespace tfeventd::cli
