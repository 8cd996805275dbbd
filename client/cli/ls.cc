#include "cli/output.h"
#include "cli/row_format.h"
#include "cli/source.h"
#include "cli/terminal.h"
#include "reading/run_summary.h"

namespace tfeventd::cli {
namespace {

using reading::RunSummary;

std::string json_lines(const std::vector<RunSummary>& runs) {
  const RowFormat format(true, prints_to_terminal(),
                         {"run", "last_step", "last_time", "tags", "bytes", "died"});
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
    out.append(RowFormat::truth(run.has_died)).append(format.end());
  }
  return out;
}

std::string table(const std::vector<RunSummary>& runs) {
  Rows rows{{"RUN", "STEP", "AGE", "TAGS", "SIZE", "STATE"}};
  for (const RunSummary& run : runs) {
    const std::optional<int64_t> step = run.last_step();
    rows.push_back({name_cell(run.name), step ? std::to_string(*step) : "-", age_of(run.last_time),
                    std::to_string(run.named_tags().size()), rounded_bytes(run.bytes),
                    run.has_died ? "died" : "-"});
  }
  return aligned(rows);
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
  print(command.json ? json_lines(runs) : table(runs));
  warn_of_typos(source.choice, source.listener);
}

}  // namespace tfeventd::cli
