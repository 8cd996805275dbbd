#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <stdexcept>
#include <system_error>

#include "cli/checked_file.h"
#include "cli/commands.h"
#include "cli/damage.h"
#include "cli/output.h"
#include "cli/source.h"
#include "cli/tag_filter.h"
#include "cli/versions.h"
#include "os/fd.h"
#include "record/record.h"
#include "text/quote.h"

namespace tfeventd::cli {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void cannot_write(const fs::path& path) {
  throw std::system_error(errno, std::generic_category(),
                          "cannot write " + text::quote(path.native()));
}

// Every folder is checked, since a link in the source may lead to where the destination is.
void check_destination(const fs::path& destination, const std::vector<Folder>& source) {
  for (const Folder& folder : source) {
    const fs::path outer = fs::canonical(folder.path);
    if (std::mismatch(outer.begin(), outer.end(), destination.begin(), destination.end()).first ==
        outer.end()) {
      throw std::runtime_error(text::quote(destination.native()) + " is inside " +
                               text::quote(folder.path.native()) +
                               ", which compact never changes: choose a folder outside it");
    }
  }
  if (fs::exists(destination) && !(fs::is_directory(destination) && fs::is_empty(destination))) {
    throw std::runtime_error(text::quote(destination.native()) +
                             " exists and is not an empty folder: choose a new one");
  }
}

class Compaction {
 public:
  Compaction(const CompactCommand& command, Report& report)
      : command_(command),
        report_(report),
        listener_(listener_for(report)),
        dropped_(command.dropped_tags) {}

  void copy(const Folder& folder, const fs::path& target) {
    // What others could not read in the source, they cannot read in the copy.
    if (fs::create_directory(target, folder.path)) {
      fs::permissions(target, fs::perms::owner_all, fs::perm_options::add);
    }
    // The last name sorts before whatever a resumed job will add.
    if (!folder.event_files.empty())
      merge(folder, target / folder.event_files.back().path.filename());
    for (const ListedFile& file : folder.side_files) {
      std::error_code failure;
      fs::copy_file(file.path, target / file.path.filename(), failure);
      if (failure) {
        report_.error("cannot copy " + text::quote(file.path.native()) + ": " + failure.message());
      }
      report_.advance(file.bytes.value_or(0));
    }
  }

  void finish(uint64_t source_bytes) {
    dropped_.warn_of_unused("no tag matches --drop ", listener_);
    print(counted(files_, "event file") + " (" + rounded_bytes(source_bytes) + ") became " +
          std::to_string(runs_) + " (" + rounded_bytes(bytes_) + ")\n");
  }

 private:
  void merge(const Folder& run, const fs::path& path) {
    TagFilter filter(dropped_, command_.max_points);
    if (command_.max_points != 0) show(run, filter, &TagFilter::count);
    if (command_.keeps_spikes) show(run, filter, &TagFilter::find_spikes);

    // Until it is whole, the file has a name that TensorBoard does not read.
    const fs::path partial = path.parent_path() / ".compact.partial";
    fs::perms mode = fs::perms::owner_read | fs::perms::owner_write;
    std::error_code gone;
    mode |= fs::status(run.event_files.back().path, gone).permissions() & fs::perms(0666);
    os::Fd fd(::open(partial.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                     static_cast<mode_t>(mode)));
    if (!fd) cannot_write(partial);
    Output out(fd.get(), text::quote(partial.native()));
    Versions versions;
    for (const ListedFile& listed : run.event_files) append(listed, filter, versions, out);
    out.flush();
    if (::close(fd.release()) != 0) cannot_write(partial);
    fs::rename(partial, path);

    files_ += run.event_files.size();
    bytes_ += fs::file_size(path);
    ++runs_;
  }

  void show(const Folder& run, TagFilter& filter, void (TagFilter::*look)(const pb::Event&)) {
    const reading::Listener quiet = listener_for(report_, OnDamage::kIgnore);
    for (const ListedFile& listed : run.event_files) {
      for (CheckedFile file(listed, quiet); file.next_event(event_);) (filter.*look)(event_);
    }
  }

  void append(const ListedFile& listed, TagFilter& filter, Versions& versions, Output& out) {
    CheckedFile file(listed, listener_);
    while (const auto payload = file.next_event(event_)) {
      if (versions.holds_back(event_, *payload)) continue;
      const TagFilter::Result result = filter.apply(event_);
      if (result == TagFilter::Result::kEmpty) continue;
      if (const auto version = versions.due_before(event_)) record::append(out.buffer(), *version);
      if (result == TagFilter::Result::kUnchanged) {
        record::append(out.buffer(), *payload);
      } else {
        record::append(out.buffer(), event_.SerializeAsString());
      }
    }
  }

  const CompactCommand& command_;
  Report& report_;
  const reading::Listener listener_;
  const reading::Patterns dropped_;
  pb::Event event_;
  uint64_t files_ = 0;
  uint64_t runs_ = 0;
  uint64_t bytes_ = 0;
};

uint64_t bytes_to_read(const std::vector<Folder>& folders, const CompactCommand& command) {
  const uint64_t passes = command.keeps_spikes ? 3 : command.max_points != 0 ? 2 : 1;
  uint64_t bytes = event_bytes(folders) * passes;
  for (const Folder& folder : folders) {
    for (const ListedFile& file : folder.side_files) bytes += file.bytes.value_or(0);
  }
  return bytes;
}

}  // namespace

void execute(const CompactCommand& command, Report& report) {
  const std::vector<Folder> folders =
      list_log_directory(command.source, report, {.lists_everything = true});
  if (!fs::is_directory(command.source)) {
    throw std::runtime_error(text::quote(command.source) +
                             " is a file: give the run's folder or the log directory");
  }
  const fs::path destination = fs::weakly_canonical(fs::absolute(command.destination));
  check_destination(destination, folders);
  report.begin_progress("compacting", bytes_to_read(folders, command));
  Compaction compaction(command, report);
  try {
    const fs::path root = destination.has_filename() ? destination : destination.parent_path();
    fs::create_directories(root.parent_path());
    for (const Folder& folder : folders) {
      compaction.copy(folder, reading::nested_run(root.native(), folder.name));
    }
    // The user may delete the source next.
    const os::Fd fd(::open(root.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    if (!fd || ::syncfs(fd.get()) != 0) cannot_write(root);
  } catch (const std::system_error& failure) {
    throw std::runtime_error(std::string(failure.what()) + "; " + text::quote(command.destination) +
                             " is incomplete: remove it before you try again");
  }
  report.end_progress();
  compaction.finish(event_bytes(folders));
}

}  // namespace tfeventd::cli
