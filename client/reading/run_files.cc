#include "reading/run_files.h"

#include <unordered_map>
#include <utility>

#include "reading/event_file.h"
#include "reading/marks.h"

namespace tfeventd::reading {

bool RunFiles::update(const std::vector<ListedFile>& listing) {
  const size_t known = files_.size();
  files_.reserve(listing.size());
  std::unordered_map<std::string, uint32_t> missing;
  for (uint32_t number = 0; number < known; ++number) missing[files_[number].listed.path] = number;
  std::vector<uint32_t> numbers;
  for (const ListedFile& listed : listing) {
    if (listed.bytes == 0) continue;
    const auto found = missing.extract(listed.path);
    numbers.push_back(found ? found.mapped() : static_cast<uint32_t>(files_.size()));
    File& file = found ? files_[found.mapped()] : files_.emplace_back();
    const bool has_changed = found && listed.bytes != file.listed.bytes;
    if (has_changed && (listed.bytes < file.done || file.next != kNone)) return false;
    file.listed = listed;
    file.rank = static_cast<uint32_t>(numbers.size() - 1);
    if (file.rank > 0 && (!file.has_known_version || file.done == 0)) {
      const std::optional<Mark> mark = Mark::of(listed);
      file.continues = mark ? mark->continues : std::nullopt;
      file.is_stub = !mark && listed.bytes < kHeadBytes;
      file.has_known_version = true;
    }
  }
  return missing.empty() && link(numbers, known);
}

bool RunFiles::link(const std::vector<uint32_t>& numbers, size_t known) {
  chains_.clear();
  std::vector<uint32_t> ends;                           // Of each chain.
  std::unordered_map<std::string, size_t> chain_named;  // By the names of its files.
  size_t latest = 0;                                    // The chain of the file before.
  for (const uint32_t number : numbers) {
    File& file = files_[number];
    size_t chain = chains_.size();
    if (file.continues && file.rank > 0) {
      const auto named = chain_named.find(*file.continues);
      chain = named == chain_named.end() ? latest : named->second;
      files_[ends[chain]].next = number;
    } else {
      chains_.push_back(number);
      ends.push_back(kNone);
    }
    const uint32_t previous = std::exchange(ends[chain], number);
    if (std::exchange(file.previous, previous) != previous && number < known) return false;
    if (!file.is_stub) chain_named[file.listed.path.filename()] = latest = chain;
  }
  return true;
}

}  // namespace tfeventd::reading
