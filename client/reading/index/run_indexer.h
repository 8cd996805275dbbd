#pragma once

#include <set>

#include "reading/index/tag_digest.h"
#include "reading/run_reader.h"

namespace tfeventd::reading::indexing {

// Makes the index of one run from what RunReader says, and can go on as the run grows. It reads a
// job again when that job's points turn out to be hidden. For one thread at a time.
class RunIndexer {
 public:
  // `advance` hears of the bytes that are read, and of 0 for those that are read again. What it
  // throws is passed on, and then the indexer is of no more use.
  RunIndexer(std::filesystem::path folder, size_t detail, std::function<void(uint64_t)> advance);
  RunIndexer(RunIndexer&&) = delete;

  // Reads the files as far as `stamps` say, which have only grown since the last call. Nothing if a
  // new indexer has to start over, which never happens the first time.
  std::optional<IndexedRun> read(const Stamps& stamps);

 private:
  using Stale = std::map<uint32_t, std::set<size_t>>;  // By job, the series.

  void take_event(uint32_t file);
  void take_run_metadata(uint32_t file);
  void add(const Series& series, const RunPoint& point);
  void add_again(const Stale& stale);
  void revise(const std::vector<RunReader::Revision>& revisions);
  void note(const Damage& damage);
  IndexedRun result(const Stamps& stamps);

  const std::filesystem::path folder_;
  const size_t detail_;
  const Patterns all_tags_;
  const Listener listener_;
  RunReader reader_;
  std::deque<TagDigest> digests_;  // By series.
  std::map<std::string, TagDigest> run_metadata_;
  std::set<std::string> warnings_;
  std::set<std::string> damaged_files_;
  // The sizes of files that end in damage, which may be the start of a good record.
  std::map<std::string, uint64_t> doubtful_ends_;
  bool lacks_a_part_ = false;
};

}  // namespace tfeventd::reading::indexing
