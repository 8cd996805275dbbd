#include "reading/log_directory.h"

#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <map>
#include <set>
#include <unordered_map>

#include "reading/event_file.h"
#include "record/event_file_name.h"
#include "text/quote.h"

namespace tfeventd::reading {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void cannot_read(const fs::path& path, const std::string& cause) {
  throw Error(Error::Code::kSystem, "cannot read " + text::quote(path.native()) + ": " + cause);
}

// Other programs name what they know of a file after that file: a Mac's "._NAME", a stream of
// Windows such as "NAME:Zone.Identifier" (with U+F03A for the colon under WSL), checksums, locks.
bool is_named_like_a_companion(std::string_view name) {
  const auto endings = {".crc",
                        ".md5",
                        ".sha256",
                        ".dvc",
                        ".lock",
                        ".metadata",
                        ".sagemaker-uploaded",
                        ".sagemaker-uploading"};
  return name.starts_with("._") || name.find(':') != std::string_view::npos ||
         name.find("\uf03a") != std::string_view::npos ||
         std::ranges::any_of(endings, [&](const char* ending) { return name.ends_with(ending); });
}

// Of a file with an event file's name. TensorBoard's profiler leaves a marker of that kind.
bool holds_events(const ListedFile& file) {
  const std::string name = file.path.filename();
  if (name.ends_with(".profile-empty")) return false;
  return !is_named_like_a_companion(name) || first_record(file) ||
         ::access(file.path.c_str(), R_OK) != 0;
}

// The number after "tfevents." is when the file was made. As text, 10 would come before 9.
uint64_t second_in_name(const ListedFile& file) {
  const std::string name = file.path.filename();
  const size_t at =
      std::min(name.find(record::kEventFileMark) + record::kEventFileMark.size() + 1, name.size());
  uint64_t second = 0;
  std::from_chars(name.data() + at, name.data() + name.size(), second);
  return second;
}

bool is_below(const std::string& inner, const std::string& outer) {
  return inner.starts_with(outer) && (inner.size() == outer.size() || inner[outer.size()] == '/');
}

class Walk {
 public:
  Walk(const Listener& listener, const Extent& extent) : listener_(listener), extent_(extent) {}

  std::vector<Folder> through(const fs::path& top, const fs::path& real) {
    visit(top, ".", real);
    const auto without_links = std::ssize(folders_);
    while (!links_.empty()) {
      const Link link = std::move(links_.extract(links_.begin()).mapped());
      visit(link.path, link.name, link.real);
    }
    std::ranges::sort(folders_.begin() + without_links, folders_.end(), {}, &Folder::path);
    std::erase_if(folders_, [this](const Folder& folder) {
      return !extent_.lists_everything && folder.event_files.empty() && folder.side_files.empty();
    });
    return std::move(folders_);
  }

 private:
  struct Link {
    fs::path path;
    std::string name;
    fs::path real;
  };

  void visit(const fs::path& path, const std::string& name, const fs::path& real) {
    if (const auto known = by_real_path_.find(real.native()); known != by_real_path_.end()) {
      folders_[known->second].links.push_back(name);
      return;
    }
    std::map<std::string, fs::directory_entry> entries;
    try {
      for (const fs::directory_entry& entry : fs::directory_iterator(path)) {
        std::error_code unknown;
        std::string own = entry.path().filename();
        if (extent_.lists_everything || record::is_event_file_name(own) ||
            !entry.is_regular_file(unknown)) {
          entries.emplace(std::move(own), entry);
        }
      }
    } catch (const fs::filesystem_error& failure) {
      return skip({Skipped::Kind::kUnreadable, path, name, failure.code()});
    }
    Folder folder{path, name};
    std::vector<std::string> children;
    std::set<std::string> linked_files;
    for (const auto& [own, entry] : entries) {
      std::error_code unknown;
      const bool is_link = entry.is_symlink(unknown);
      const fs::path target = is_link ? fs::canonical(entry, unknown) : fs::path();
      if (entry.is_directory(unknown)) {
        if (extent_.descends && !is_link) children.push_back(own);
        if (extent_.descends && is_link) note_link({entry, nested_run(name, own), target}, real);
        continue;
      }
      // Under two names, a file would be two jobs.
      const bool is_repeated = !target.empty() && record::is_event_file_name(own) &&
                               ((target.parent_path() == real &&
                                 record::is_event_file_name(target.filename().native())) ||
                                !linked_files.insert(target).second);
      if (!is_repeated) add_file(entry, record::is_event_file_name(own), folder);
    }
    entries.clear();
    if (!std::ranges::is_sorted(folder.event_files, {}, second_in_name)) {
      std::ranges::stable_sort(folder.event_files, {}, second_in_name);
    }
    by_real_path_[real.native()] = folders_.size();
    folders_.push_back(std::move(folder));
    for (const std::string& child : children) {
      visit(path / child, nested_run(name, child), real / child);
    }
  }

  // Of the links that lead to one folder, it gets its name from the one to the folder furthest
  // above it, then from its namesake, then from one that is no link to a link.
  void note_link(Link link, const fs::path& from) {
    if (!extent_.follows_links) return;
    if (is_below(from, link.real)) return skip({Skipped::Kind::kLoop, link.path, link.name});
    std::error_code unknown;
    const bool is_indirect = fs::is_symlink(from / fs::read_symlink(link.path, unknown), unknown);
    const std::tuple rank(std::ranges::count(link.real.native(), '/'),
                          link.path.filename() != link.real.filename(), is_indirect);
    links_.emplace(rank, std::move(link));
  }

  void add_file(const fs::directory_entry& entry, bool has_the_name, Folder& folder) const {
    std::error_code failure;
    const ListedFile file{entry, entry.file_size(failure)};
    if (!failure) {
      (has_the_name && holds_events(file) ? folder.event_files : folder.side_files).push_back(file);
      return;
    }
    const bool is_unreadable =
        failure == std::errc::permission_denied || failure == std::errc::io_error;
    skip({is_unreadable ? Skipped::Kind::kUnreadable : Skipped::Kind::kNoFile, file.path,
          folder.name, failure});
  }

  void skip(const Skipped& skipped) const {
    if (listener_.skipped) listener_.skipped(skipped);
  }

  const Listener& listener_;
  const Extent& extent_;
  std::vector<Folder> folders_;
  std::unordered_map<std::string, size_t> by_real_path_;
  std::multimap<std::tuple<ptrdiff_t, bool, bool>, Link> links_;  // Still to be followed.
};

}  // namespace

std::vector<Folder> list_folders(const fs::path& path, const Listener& listener,
                                 const Extent& extent) {
  std::error_code failure;
  const fs::file_status status = fs::status(path, failure);
  if (failure && is_url(path.native())) {
    throw Error(Error::Code::kInvalid,
                text::quote(path.native()) +
                    " is a URL, which only ls, show, plot, tail and export take, and only in the "
                    "Python package tfeventd: use those, or copy the files to a folder");
  }
  std::vector<Folder> folders;
  if (fs::is_directory(status)) {
    const fs::path real = fs::canonical(path, failure);
    if (!failure) folders = Walk(listener, extent).through(path, real);
  } else {
    ListedFile file{path};
    if (fs::is_regular_file(status)) file.bytes = fs::file_size(path, failure);
    folders.push_back({path.parent_path(), ".", {file}});
  }
  if (failure) cannot_read(path, failure.message());
  return folders;
}

Folder list_run(const fs::path& path) {
  const auto skipped = [&](const Skipped& what) {
    const bool matters =
        what.path == path || record::is_event_file_name(what.path.filename().native());
    if (matters && what.kind == Skipped::Kind::kUnreadable)
      cannot_read(what.path, what.cause.message());
  };
  std::vector<Folder> found = list_folders(path, {.skipped = skipped}, {.descends = false});
  if (found.empty()) {
    throw Error(Error::Code::kInvalid,
                text::quote(path.native()) + " has no event file: give one, or a run's own folder");
  }
  check_access(found[0]);
  return std::move(found[0]);
}

void check_access(const Folder& run) {
  for (const ListedFile& file : run.event_files) {
    if (::access(file.path.c_str(), R_OK) == 0) continue;
    cannot_read(file.path, std::generic_category().message(errno));
  }
}

std::string nested_run(std::string_view parent, std::string_view child) {
  if (child.empty() || child == ".") return std::string(parent);
  if (parent == ".") return std::string(child);
  return std::string(parent) + (parent.ends_with('/') ? "" : "/") + std::string(child);
}

bool is_url(std::string_view path) {
  const size_t colon = path.find("://");
  return colon != std::string_view::npos && path.find('/') > colon;
}

}  // namespace tfeventd::reading
