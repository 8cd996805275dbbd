#include "reading/index/stamp.h"

#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <unordered_map>

#include "os/fd.h"
#include "record/crc32c.h"

namespace tfeventd::reading::indexing {
namespace {

namespace fs = std::filesystem;

int64_t nanoseconds_of(const timespec& time) {
  return static_cast<int64_t>(static_cast<uint64_t>(time.tv_sec) * 1'000'000'000 + time.tv_nsec);
}

// Of the file's first `bytes`. Those hold times, and the checksum of all of the last record.
uint32_t ends_of(const fs::path& path, uint64_t bytes) {
  const os::Fd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::array<char, 512> piece;
  const size_t size = std::min<uint64_t>(piece.size(), bytes);
  uint32_t crc = 0;
  for (const uint64_t offset : {uint64_t{0}, bytes - size}) {
    const ssize_t got = ::pread(file.get(), piece.data(), size, static_cast<off_t>(offset));
    if (got > 0) crc = record::crc32c({piece.data(), static_cast<size_t>(got)}, crc);
  }
  return crc;
}

std::unordered_map<std::string_view, const Stamp*> by_name(const Stamps& stamps) {
  std::unordered_map<std::string_view, const Stamp*> named;
  for (const Stamp& stamp : stamps) named[stamp.name] = &stamp;
  return named;
}

}  // namespace

Stamps stamps_of(std::span<const ListedFile> files) {
  Stamps stamps;
  stamps.reserve(files.size());
  for (const ListedFile& file : files) {
    struct stat status{};
    if (::stat(file.path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) continue;
    stamps.push_back({file.path.filename(), static_cast<uint64_t>(status.st_size),
                      nanoseconds_of(status.st_mtim), nanoseconds_of(status.st_ctim)});
  }
  return stamps;
}

void add_ends(const fs::path& folder, Stamps& stamps, const Stamps& before) {
  auto known = by_name(before);
  for (Stamp& stamp : stamps) {
    const Stamp* old = known[stamp.name];
    stamp.ends = old && *old == stamp ? old->ends : ends_of(folder / stamp.name, stamp.bytes);
  }
}

uint64_t bytes_of(const Stamps& stamps) {
  uint64_t bytes = 0;
  for (const Stamp& stamp : stamps) bytes += stamp.bytes;
  return bytes;
}

Change change_of(const fs::path& folder, const Stamps& before, const Stamps& now) {
  auto present = by_name(now);
  Change change = Change::kGrown;
  for (const Stamp& old : before) {
    const Stamp* stamp = present[old.name];
    if (stamp != nullptr && *stamp == old) continue;
    if (stamp == nullptr || stamp->bytes < old.bytes ||
        ends_of(folder / old.name, old.bytes) != old.ends) {
      return Change::kReplaced;
    }
    if (stamp->bytes == old.bytes) change = Change::kTouched;
  }
  return change;
}

bool is_forbidden(const ListedFile& file) {
  return ::access(file.path.c_str(), R_OK) != 0 && errno == EACCES;
}

std::vector<ListedFile> files_of(const fs::path& folder, const Stamps& stamps) {
  std::vector<ListedFile> files;
  files.reserve(stamps.size());
  for (const Stamp& stamp : stamps) files.push_back({folder / stamp.name, stamp.bytes});
  return files;
}

}  // namespace tfeventd::reading::indexing
