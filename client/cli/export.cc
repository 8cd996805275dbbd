#include <unistd.h>

#include "cli/export/exports.h"

namespace tfeventd::cli {

void execute(const ExportCommand& command, Report& report) {
  refuse_url(command.into);
  const Source source(command.selection, report);
  if (!prints_to_terminal()) report.begin_progress("exporting", event_bytes(source.runs));
  Output out(STDOUT_FILENO, "the output");
  (command.what == "runs" ? export_runs : export_points)(command, source, out);
  out.flush();
  warn_of_typos(source.choice, source.listener);
}

}  // namespace tfeventd::cli
