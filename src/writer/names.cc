#include "writer/names.h"

#include <unistd.h>

#include <climits>

#include "protocol/fields.h"
#include "record/event_file_name.h"
#include "record/parent_path.h"
#include "store/file_name.h"

namespace tfeventd::writer {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void refuse(std::string_view kind, std::string_view name, const std::string& problem) {
  throw Refused(std::string(kind) + " " + text::quote(name) + " " + problem);
}

void check_characters(std::string_view kind, std::string_view name) {
  if (text::has_control(name)) {
    refuse(kind, name, "has a control character or is not UTF-8: use printable text");
  }
}

void check_not_event_file(std::string_view kind, std::string_view name, std::string_view part) {
  if (record::is_event_file_name(part)) {
    refuse(
        kind, name,
        "contains \"tfevents\", so TensorBoard would take it for an event file and stop loading: "
        "use another name");
  }
}

// `name` without empty and "." parts. It must stay inside `base`.
fs::path relative_name(std::string_view kind, std::string_view name, const std::string& base,
                       const Settings& rules) {
  const std::string label = std::string(kind) + " " + text::quote(name);
  if (name.empty()) refuse(kind, name, "is empty: give a name such as \"exp1\"");
  if (name.size() > rules.max_run_name_bytes) {
    throw past_limit(label + " has " + std::to_string(name.size()) + " bytes",
                     std::to_string(rules.max_run_name_bytes), "max_run_name_bytes");
  }
  if (name.front() == '/') refuse(kind, name, "is absolute: use a name relative to " + base);
  check_characters(kind, name);
  check_not_event_file(kind, name, name);

  fs::path clean;
  uint64_t levels = 0;
  for (const fs::path& part : fs::path(name)) {
    if (part.empty() || part == ".") continue;
    if (part == "..") refuse(kind, name, "leaves " + base + ": use a relative name without \"..\"");
    if (part.native().size() > NAME_MAX) {
      refuse(kind, name, "has a part of over 255 bytes, which no file system takes: shorten it");
    }
    clean /= part;
    ++levels;
  }
  if (levels > rules.max_run_name_levels) {
    throw past_limit(label + " has " + std::to_string(levels) + " levels",
                     std::to_string(rules.max_run_name_levels), "max_run_name_levels");
  }
  return clean;
}

store::Folder directory_for(const std::string& directory, const Peer& peer) {
  if (peer.uid != ::geteuid()) {
    throw Refused(
        "this daemon belongs to another user and writes to no directory for you: open a "
        "run by name, or unset TFEVENTD_SOCKET to get a daemon of your own",
        pb::Refusal::DENIED);
  }
  if (!directory.starts_with('/') || directory.find('\0') != std::string::npos ||
      directory.size() >= PATH_MAX - NAME_MAX) {
    refuse("directory", directory, "is no absolute path, or is too long");
  }
  const fs::path path = directory;
  const fs::path own_name = (path.lexically_normal() / "").parent_path().filename();
  check_not_event_file("directory", directory, own_name.native());
  return {"/", path.relative_path()};
}

}  // namespace

store::RunSpec run_spec_for(const pb::Open& open, const Peer& peer, const Settings& rules) {
  store::RunSpec spec{
      .suffix = open.suffix(), .lazy = open.lazy(), .owner = peer.uid, .new_file = open.new_file()};
  if (open.has_directory()) {
    spec.folder = directory_for(open.directory(), peer);
    if (open.resolved().starts_with('/') && open.resolved().find('\0') == std::string::npos) {
      spec.folder.relative = fs::path(open.resolved()).relative_path();
    }
    spec.folder.umask = open.has_umask() ? open.umask() & 0777 : rules.umask;
    spec.name = text::printable(open.directory());
  } else {
    const fs::path name = relative_name("run", open.name(), "the log directory", rules);
    if (rules.logdir.empty()) {
      throw Refused("this daemon has no log directory: give a directory instead of a run name",
                    pb::Refusal::DENIED);
    }
    spec.folder = {rules.logdir, name, rules.umask};
    if (rules.per_user) spec.folder.user = peer.uid;
    spec.folder.readers = rules.reader_group;
    spec.name = name.empty() ? "." : name.native();
  }
  check_characters("file name suffix", spec.suffix);
  if (spec.suffix.find('/') != std::string::npos || spec.suffix.size() > store::kMaxSuffixBytes) {
    refuse("file name suffix", spec.suffix, "has a \"/\" or over 128 bytes: shorten it");
  }
  spec.parent = open.parent();
  if (!record::is_parent_path(spec.parent)) refuse("parent", spec.parent, record::kNoParentPath);
  if (open.continues()) spec.continues = "";
  if (const auto since_1970 = std::chrono::microseconds(open.opened_at() % (uint64_t{1} << 53));
      open.opened_at() != 0) {
    spec.opened_at = std::min(spec.opened_at, std::chrono::system_clock::time_point(since_1970));
  }
  return spec;
}

store::SideFilePiece side_file_piece_for(const Bytes& request, const Settings& rules) {
  using namespace protocol::side_file;
  const auto fields =
      read_fields(request, "WriteSideFile", {kBytes, kVarint, kBytes, kVarint, kVarint, kVarint});
  if (fields[kPath].contents.size() > kLargestSmallMessage) throw no_protobuf("WriteSideFile");
  const std::string name = fields[kPath].contents.gather();
  const fs::path path = relative_name("side file", name, "the run's folder", rules);
  if (path.empty()) refuse("side file", name, "names no file");
  if (fields[kOffset].varint > uint64_t{1} << 60) refuse("side file", name, "has a wild offset");
  return {.folder = path.parent_path(),
          .name = path.filename(),
          .data = fields[kData].contents,
          .offset = fields[kOffset].varint,
          .transfer = fields[kTransfer].varint,
          .last = fields[kLast].varint != 0,
          .append_once = fields[kAppendOnce].varint != 0};
}

}  // namespace tfeventd::writer
