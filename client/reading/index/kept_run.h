#pragma once

#include <atomic>
#include <chrono>

#include "reading/index/cache.h"
#include "reading/index/run_indexer.h"

namespace tfeventd::reading::indexing {

using Clock = std::chrono::steady_clock;

// What the runs of an index have in common. The atomics order nothing else.
struct Workshop {
  const size_t detail;
  const uint64_t slice_bytes;
  Cache cache;
  std::atomic<bool> is_closing{false};
  std::atomic<uint64_t> bytes_read{0};
  std::atomic<int> indexers{0};  // Those that wait for their runs to grow.
};

// Decides where one run's index comes from and where it stays: whether it is taken from the cache,
// added to or made anew, and for how long an indexer waits for more. For one thread at a time.
class KeptRun {
 public:
  using Publish = std::function<void(std::shared_ptr<const IndexedRun>)>;

  // `workshop` must outlive it.
  KeptRun(std::filesystem::path folder, Workshop& workshop)
      : folder_(std::move(folder)), workshop_(workshop) {}
  KeptRun(KeptRun&&) = delete;
  ~KeptRun() { drop_indexer(); }

  // What the cache has, if the files have at most grown since.
  std::shared_ptr<const IndexedRun> load(const Stamps& stamps);

  // Brings it up to date, and gives `publish` what is new, for a large new run also on the way. If
  // its packed points `were_lost`, it makes those again. Throws whatever ends the reading.
  void update(const std::vector<ListedFile>& files, bool were_lost, const Publish& publish);

  // When update() has something to do even if the files stay as they are.
  Clock::time_point next_update() const { return std::min(rest_at_, retry_at_); }

  bool is_awake() const { return indexer_ != nullptr; }

  // Lets go of the indexer, and stores what the cache lacks. Returns the run if that has changed.
  std::shared_ptr<const IndexedRun> rest();

 private:
  static constexpr Clock::time_point kNever = Clock::time_point::max();

  bool has_only_grown(const std::vector<ListedFile>& files, Stamps& stamps) const;
  IndexedRun read_anew(const Stamps& stamps, const Publish& publish);
  bool is_worth_waiting_for(const IndexedRun& run, bool has_grown) const;
  Clock::duration patience() const;
  void drop_indexer();

  const std::filesystem::path folder_;
  Workshop& workshop_;
  std::shared_ptr<const IndexedRun> run_;
  std::unique_ptr<RunIndexer> indexer_;  // It has read just what `run_` has.
  Clock::duration cost_{};               // Of reading it anew.
  Clock::time_point rest_at_ = kNever;
  Clock::time_point retry_at_ = kNever;
  int losses_ = 0;
  bool is_unstored_ = false;
};

}  // namespace tfeventd::reading::indexing
