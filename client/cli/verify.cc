#include "cli/checked_file.h"
#include "cli/commands.h"
#include "cli/damage.h"
#include "cli/output.h"
#include "cli/source.h"
#include "tfeventd/events.pb.h"

namespace tfeventd::cli {

void execute(const VerifyCommand& command, Report& report) {
  const std::vector<Folder> folders = list_log_directory(command.path, report);
  report.begin_progress("verifying", event_bytes(folders));
  uint64_t files = 0;
  uint64_t records = 0;
  pb::Event event;
  const reading::Listener listener = listener_for(report, OnDamage::kFail);
  for (const Folder& folder : folders) {
    for (const ListedFile& listed : folder.event_files) {
      CheckedFile file(listed, listener);
      while (file.next_event(event)) ++records;
      ++files;
    }
  }
  report.end_progress();
  print((report.failed() ? "FAILED: " : "ok: ") + counted(records, "good record") + " in " +
        counted(files, "file") + '\n');
}

}  // namespace tfeventd::cli
