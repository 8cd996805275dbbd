#include "reading/index/cache.h"

#include <sys/stat.h>

#include <algorithm>
#include <cstring>

#include "os/fd.h"
#include "os/own_folder.h"
#include "os/write_all.h"
#include "record/crc32c.h"

namespace tfeventd::reading::indexing {
namespace {

namespace fs = std::filesystem;

// Raise it with any change of what is stored, or of the rules that decide which points show.
constexpr int kFormat = 1;

struct Preface {
  uint32_t head_bytes;
  uint32_t head_crc;
};

uint64_t on_disk(uint64_t bytes) {
  return bytes + 4096;
}

// Removes the files that were used longest ago, also those of killed writers.
void trim(const fs::path& folder, uint64_t most) {
  std::vector<std::tuple<std::pair<time_t, long>, uint64_t, std::string>> files;
  std::error_code unknown;
  for (fs::directory_iterator entry(folder, unknown), end; entry != end; entry.increment(unknown)) {
    struct stat status{};
    if (::lstat(entry->path().c_str(), &status) != 0) continue;
    files.emplace_back(std::pair(status.st_mtim.tv_sec, status.st_mtim.tv_nsec),
                       on_disk(status.st_size), entry->path());
  }
  std::ranges::sort(files, std::greater<>());
  for (uint64_t total = 0; const auto& [used, bytes, path] : files) {
    total += bytes;
    if (total > most) ::unlink(path.c_str());
  }
}

}  // namespace

Cache::Cache(fs::path folder, size_t detail, uint64_t most_bytes)
    : folder_(std::move(folder)),
      detail_(detail),
      most_bytes_(most_bytes),
      is_usable_(!folder_.empty() && claim_folder()) {}

bool Cache::claim_folder() const {
  fs::path above;
  for (const fs::path& name : folder_.parent_path()) ::mkdir((above /= name).c_str(), 0700);
  return os::claim_folder(folder_) == os::Claim::kOurs;
}

std::string Cache::key_of(const fs::path& run_folder) const {
  return TFEVENTD_INDEX_VERSION " " + std::to_string(kFormat) + ' ' + std::to_string(detail_) +
         ' ' + (run_folder / "").lexically_normal().native() + '\0';
}

std::string Cache::file_for(const std::string& key) const {
  return folder_.native() + '/' + std::to_string(std::hash<std::string>()(key));
}

std::optional<IndexedRun> Cache::load(const fs::path& run_folder) const {
  if (!is_usable_) return std::nullopt;
  const std::string key = key_of(run_folder);
  std::string path = file_for(key);
  const os::Fd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  Preface preface{};
  if (!file || ::pread(file.get(), &preface, sizeof preface, 0) != sizeof preface ||
      ::lseek(file.get(), 0, SEEK_END) < preface.head_bytes) {
    return std::nullopt;
  }
  const std::string head = read_piece(file, sizeof preface, preface.head_bytes);
  if (record::crc32c(head) != preface.head_crc || !head.starts_with(key)) return std::nullopt;
  ::futimens(file.get(), nullptr);

  IndexedRun run = IndexedRun::decode(std::string_view(head).substr(key.size()));
  run.folder = run_folder;
  run.cache_file = std::move(path);
  run.offset = sizeof preface + head.size();
  return run;
}

bool Cache::store(IndexedRun& run) {
  if (!is_usable_ || run.lacks_a_part) return false;
  const std::string key = key_of(run.folder);
  std::string head = key + run.encode();
  const Preface preface{static_cast<uint32_t>(head.size()), record::crc32c(head)};
  head.insert(0, reinterpret_cast<const char*>(&preface), sizeof preface);
  if (!make_room(on_disk(head.size() + run.packed.size()))) return false;

  std::string path = file_for(key);
  std::string scratch = path + ".XXXXXX";
  os::Fd file(::mkostemp(scratch.data(), O_CLOEXEC));
  if (!file && errno == ENOENT && claim_folder()) {
    file.reset(::mkostemp((scratch = path + ".XXXXXX").data(), O_CLOEXEC));
  }
  if (!file) return false;
  const bool is_written =
      os::write_all(file.get(), head).empty() && os::write_all(file.get(), run.packed).empty();
  if (::close(file.release()) != 0 || !is_written || ::rename(scratch.c_str(), path.c_str()) != 0) {
    ::unlink(scratch.c_str());
    return false;
  }
  std::string().swap(run.packed);
  run.cache_file = std::move(path);
  run.offset = head.size();
  return true;
}

bool Cache::make_room(uint64_t bytes) {
  const os::Lock lock(mutex_);
  if (bytes > room_) {
    std::error_code unknown;
    const uint64_t most =
        std::min<uint64_t>(most_bytes_, fs::space(folder_, unknown).capacity / 10);
    if (bytes > most) return false;
    room_ = std::max(bytes, most / 16);
    trim(folder_, most - room_);
  }
  room_ -= bytes;
  return true;
}

void Cache::spill(IndexedRun& run) {
  const os::Lock lock(mutex_);
  if (!spill_file_) {
    std::error_code unknown;
    std::string name = fs::temp_directory_path(unknown) / "tfeventd-index-XXXXXX";
    os::Fd file(unknown ? -1 : ::mkostemp(name.data(), O_CLOEXEC));
    if (!file) return;
    ::unlink(name.c_str());
    spill_file_ = std::make_shared<const os::Fd>(std::move(file));
  }
  const off_t end = ::lseek(spill_file_->get(), 0, SEEK_END);
  if (!os::write_all(spill_file_->get(), run.packed).empty()) return;
  std::string().swap(run.packed);
  run.spill_file = spill_file_;
  run.offset = end;
}

}  // namespace tfeventd::reading::indexing
