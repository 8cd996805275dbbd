#include "cli/send/points.h"

#include "cli/send/json.h"
#include "cli/send/table.h"
#include "text/quote.h"

namespace tfeventd::cli {
namespace {

constexpr size_t kMaxTitleLines = 100;
constexpr size_t kMoreThanIsQuoted = 1000;

std::string no_header(const ReadingOptions& options) {
  if (options.row_as_step)
    return "expected JSON, or a header of names right above a row with as many cells";
  return "expected JSON lines, or a header with a column \"step\" and commas, semicolons or tabs; "
         "if the step has another name, give it with --step-column, and if there is none, count "
         "the "
         "rows with --row-as-step";
}

// Looks for the first line that shows the format, and reads the rest in that format.
void read_any_format(LineReader& lines, RowReader& rows, LineReport& report) {
  std::vector<std::pair<uint64_t, std::string>> above;
  while (above.size() < kMaxTitleLines) {
    std::optional<Line> line = lines.next();
    if (!line) break;
    const std::string_view text = trimmed(line->text);
    const uint64_t number = line->number;
    if (starts_json(text)) {
      for (const auto& [earlier, content] : above) {
        if (!is_remark(content)) report.error(earlier, not_an_object(content));
      }
      read_json(std::move(*line), lines, rows, report);
      return;
    }
    if (is_too_wide(text)) {
      report.error(number, too_many_columns());
      continue;
    }
    if (TableReader table(lines, rows, report); table.take_header(*line)) {
      table.read_rows();
      return;
    }
    if (holds_only_numbers(text))
      report.error(number, "no header yet: " + no_header(rows.options()));
    if (!text.empty()) above.emplace_back(number, text.substr(0, kMoreThanIsQuoted));
  }
  if (!above.empty()) {
    report.fail(above[0].first,
                "found " + text::quote(above[0].second) + " but " + no_header(rows.options()));
  }
}

}  // namespace

void read_points(record::Source source, const std::string& name, const ReadingOptions& options,
                 const PointSink& sink, Report& report) {
  LineReport line_report(name, report);
  LineReader lines(std::move(source), line_report);
  RowReader rows(options, sink, line_report);
  read_any_format(lines, rows, line_report);
  if (rows.points() > 0 || report.failed()) return;
  if (rows.skipped_text()) {
    report.error(name + ": no value is a number, so nothing was logged");
  } else {
    report.warn(name + " holds no scalars, so nothing was logged");
  }
}

}  // namespace tfeventd::cli
