#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <stdexcept>
#include <system_error>

#include "cli/commands.h"
#include "cli/damage.h"
#include "cli/output.h"
#include "cli/source.h"
#include "os/fd.h"
#include "reading/copying/copy.h"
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

// A side file is left out if its name, its path in the log directory or a folder above it matches.
// Returns how many are.
uint64_t exclude(std::vector<Folder>& folders, const reading::Patterns& patterns) {
  uint64_t count = 0;
  for (Folder& folder : folders) {
    count += std::erase_if(folder.side_files, [&](const ListedFile& file) {
      bool matches = false;
      fs::path part = reading::nested_run(folder.name, file.path.filename().native());
      for (; !part.empty(); part = part.parent_path()) {
        matches =
            patterns.match(part.native()) || patterns.match(part.filename().native()) || matches;
      }
      return matches;
    });
  }
  return count;
}

class Compaction {
 public:
  Compaction(const CompactCommand& command, fs::path root, Report& report)
      : root_(std::move(root)),
        report_(report),
        listener_(listener_for(report)),
        dropped_(command.dropped_tags) {
    if (!command.dropped_tags.empty() || command.max_points != 0) {
      thinning_.emplace(reading::Thinning{dropped_, command.max_points, command.keeps_spikes});
    }
  }

  uint64_t bytes_to_read(const Folder& folder) const {
    uint64_t bytes = folder.event_bytes() *
                     (thinning_ ? passes_for(*thinning_) : reading::passes_for_whole(folder));
    for (const ListedFile& file : folder.side_files) bytes += file.bytes.value_or(0);
    return bytes;
  }

  void copy(const Folder& folder) {
    const fs::path target = path_of(folder.name);
    // What others could not read in the source, they cannot read in the copy.
    if (fs::create_directory(target, folder.path)) {
      fs::permissions(target, fs::perms::owner_all, fs::perm_options::add);
    }
    if (!folder.event_files.empty()) merge(folder, target);
    for (const ListedFile& file : folder.side_files) {
      std::error_code failure;
      if (fs::copy_file(file.path, target / file.path.filename(), failure)) {
        ++side_files_;
        side_bytes_ += file.bytes.value_or(0);
      } else {
        report_.error("cannot copy " + text::quote(file.path.native()) + ": " + failure.message());
      }
      report_.advance(file.bytes.value_or(0));
    }
  }

  // As copies, they would be second runs. Not every file system has links.
  void link_to(const Folder& folder) {
    for (const std::string& name : folder.links) {
      const fs::path link = path_of(name);
      std::error_code failure;
      fs::create_symlink(path_of(folder.name).lexically_relative(link.parent_path()), link,
                         failure);
      if (!failure) continue;
      report_.warn("left out the link " + text::quote(name) + ": " + failure.message());
    }
  }

  void finish(uint64_t source_bytes, uint64_t excluded) {
    dropped_.warn_of_unused("no tag matches --drop ", listener_);
    std::string line = counted(files_, "event file") + " (" + rounded_bytes(source_bytes) +
                       ") became " + std::to_string(runs_) + " (" + rounded_bytes(bytes_) + ")";
    if (side_files_ > 0) {
      line += "; copied " + counted(side_files_, "other file") + " (" + rounded_bytes(side_bytes_) +
              ")";
    }
    if (excluded > 0) line += "; excluded " + counted(excluded, "file");
    print(line + '\n');
  }

 private:
  fs::path path_of(const std::string& name) const {
    return reading::nested_run(root_.native(), name);
  }

  void merge(const Folder& run, const fs::path& target) {
    // The last name sorts before whatever a resumed job will add.
    const fs::path& model = run.event_files.back().path;
    // Until it is whole, the file has a name that TensorBoard does not read.
    const fs::path partial = target / ".compact.partial";
    fs::perms mode = fs::perms::owner_read | fs::perms::owner_write;
    std::error_code gone;
    mode |= fs::status(model, gone).permissions() & fs::perms(0666);
    os::Fd fd(::open(partial.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                     static_cast<mode_t>(mode)));
    if (!fd) cannot_write(partial);
    Output out(fd.get(), text::quote(partial.native()));
    const auto write = [&](std::string_view event, const auto&... /*source*/) {
      record::append(out.buffer(), event);
    };
    thinning_ ? copy_thinned(run, *thinning_, listener_, write) : copy_whole(run, listener_, write);
    out.flush();
    if (::close(fd.release()) != 0) cannot_write(partial);
    bytes_ += fs::file_size(partial);
    fs::rename(partial, target / model.filename());
    files_ += run.event_files.size();
    ++runs_;
  }

  const fs::path root_;
  Report& report_;
  const reading::Listener listener_;
  const reading::Patterns dropped_;
  std::optional<reading::Thinning> thinning_;
  uint64_t files_ = 0;
  uint64_t runs_ = 0;
  uint64_t bytes_ = 0;
  uint64_t side_files_ = 0;
  uint64_t side_bytes_ = 0;
};

}  // namespace

void execute(const CompactCommand& command, Report& report) {
  refuse_url(command.destination);
  std::vector<Folder> folders =
      list_log_directory(command.source, report, {.lists_everything = true});
  if (!fs::is_directory(command.source)) {
    throw std::runtime_error(text::quote(command.source) +
                             " is a file: give the run's folder or the log directory");
  }
  const fs::path destination = fs::weakly_canonical(fs::absolute(command.destination));
  check_destination(destination, folders);
  // A shell completes a folder's name with a slash.
  std::vector<std::string> patterns = command.excluded_files;
  for (std::string& pattern : patterns) pattern.erase(pattern.find_last_not_of('/') + 1);
  const reading::Patterns exclusions(patterns);
  const uint64_t excluded = exclude(folders, exclusions);
  exclusions.warn_of_unused("no file matches --exclude ", listener_for(report));

  const fs::path root = destination.has_filename() ? destination : destination.parent_path();
  Compaction compaction(command, root, report);
  uint64_t bytes = 0;
  for (const Folder& folder : folders) bytes += compaction.bytes_to_read(folder);
  report.begin_progress("compacting", bytes);
  try {
    fs::create_directories(root.parent_path());
    for (const Folder& folder : folders) compaction.copy(folder);
    for (const Folder& folder : folders) compaction.link_to(folder);
    // The user may delete the source next.
    const os::Fd fd(::open(root.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    if (!fd || ::syncfs(fd.get()) != 0) cannot_write(root);
  } catch (const std::runtime_error& failure) {
    throw std::runtime_error(std::string(failure.what()) + "; " + text::quote(command.destination) +
                             " is incomplete: remove it before you try again");
  }
  report.end_progress();
  compaction.finish(event_bytes(folders), excluded);
}

}  // namespace tfeventd::cli
