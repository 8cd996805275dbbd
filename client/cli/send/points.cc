#include "cli/send/points.h"

#include "cli/send/json_lines.h"
#include "cli/send/table.h"
#include "text/quote.h"

namespace tfeventd::cli {
namespace {

constexpr size_t kMaxTitleLines = 100;
constexpr const char* kNoHeader =
    "expected JSON lines, or a header with a column \"step\" and commas, semicolons or tabs; "
    "if the step has another name, give it with --step-column";

// An array, or an object spread over lines. "[INFO] starting" is neither.
bool starts_json_document(std::string_view text) {
  if (!text.starts_with('[')) return text == "{";
  text = trimmed(text.substr(1));
  return text.empty() || text.starts_with('[') || text.starts_with('{');
}

// Looks for the first line that shows the format, and reads the rest in that format.
void read_any_format(LineReader& lines, RowReader& rows, const LineReport& report) {
  std::vector<std::pair<uint64_t, std::string>> above;
  while (above.size() < kMaxTitleLines) {
    std::optional<Line> line = lines.next();
    if (!line) break;
    const std::string text(trimmed(line->text));
    const uint64_t number = line->number;
    if (starts_json_document(text)) {
      report.fail(number, "this is one JSON document: write one object a line, as `jq -c` does");
    }
    if (text.starts_with('{')) {
      for (const auto& [earlier, content] : above) {
        if (!is_remark(content)) report.error(earlier, not_an_object(content));
      }
      lines.put_back(std::move(*line));
      read_json_lines(lines, rows, report);
      return;
    }
    if (TableReader table(lines, rows, report); table.take_header(*line)) {
      table.read_rows();
      return;
    }
    if (holds_only_numbers(text)) report.error(number, std::string("no header yet: ") + kNoHeader);
    if (!text.empty()) above.emplace_back(number, text);
  }
  if (!above.empty()) {
    report.fail(above[0].first, "found " + text::quote(above[0].second) + " but " + kNoHeader);
  }
}

}  // namespace

void read_points(record::Source source, const std::string& name, const ReadingOptions& options,
                 const PointSink& sink, Report& report) {
  const LineReport line_report(name, report);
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
