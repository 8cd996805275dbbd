#include <unistd.h>

#include "cli/export/aligned_rows.h"
#include "cli/export/exports.h"

namespace tfeventd::cli {

void execute(const ExportCommand& command, Report& report) {
  refuse_url(command.into);
  const Source source(command.selection, report);
  if (!prints_to_terminal()) report.begin_progress("exporting", event_bytes(source.runs));
  Output out(STDOUT_FILENO, "the output");
  const auto export_to = command.what == "runs" ? export_runs : export_points;
  if (command.format == "table") {
    AlignedRows rows;
    Output held(std::bind_front(&AlignedRows::add, &rows));
    export_to(command, source, held);
    held.flush();
    rows.print_to(out);
  } else {
    export_to(command, source, out);
  }
  out.flush();
  warn_of_typos(source.choice, source.listener);
}

}  // namespace tfeventd::cli
