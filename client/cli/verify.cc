#include "cli/commands.h"
#include "cli/damage.h"
#include "cli/output.h"
#include "cli/source.h"
#include "reading/copying/loader_check.h"

namespace tfeventd::cli {

void execute(const VerifyCommand& command, Report& report) {
  const std::vector<Folder> folders = list_log_directory(command.path, report);
  report.begin_progress("verifying", event_bytes(folders));
  uint64_t files = 0;
  uint64_t records = 0;
  const reading::Patterns no_tags(std::vector<std::string>{});
  const reading::Listener listener = listener_for(report, OnDamage::kFail);
  for (const Folder& folder : folders) {
    reading::EventReader events(folder.name, no_tags, listener, reading::loader_check());
    for (const ListedFile& listed : folder.event_files) {
      for (events.open(listed); events.next();) ++records;
      ++files;
    }
  }
  report.end_progress();
  print((report.failed() ? "FAILED: " : "ok: ") + counted(records, "good record") + " in " +
        counted(files, "file") + '\n');
}

}  // namespace tfeventd::cli
