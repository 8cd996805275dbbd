#include "reading/index/kept_run.h"

#include <thread>

namespace tfeventd::reading::indexing {
namespace {

using namespace std::chrono_literals;

// The files as far as their first `bytes` together. The version record of each is whole.
Stamps start_of(const Stamps& stamps, uint64_t bytes) {
  Stamps start;
  for (const Stamp& stamp : stamps) {
    if (bytes < kHeadBytes) break;
    bytes -= start.emplace_back(Stamp{stamp.name, std::min(stamp.bytes, bytes)}).bytes;
  }
  return start;
}

}  // namespace

std::shared_ptr<const IndexedRun> KeptRun::load(const Stamps& stamps) {
  std::optional<IndexedRun> cached = workshop_.cache.load(folder_);
  if (cached && change_of(folder_, cached->stamps, stamps) == Change::kGrown) {
    run_ = std::make_shared<const IndexedRun>(std::move(*cached));
  }
  return run_;
}

void KeptRun::update(const std::vector<ListedFile>& files, bool were_lost, const Publish& publish) {
  const Clock::time_point began = Clock::now();
  const bool retries = began >= retry_at_;
  Stamps stamps = stamps_of(files);
  const bool is_same = run_ && run_->stamps == stamps;
  if (is_same && !were_lost && !retries) {
    if (const auto rested = began >= rest_at_ ? rest() : nullptr) publish(rested);
    return;
  }

  const bool has_grown = has_only_grown(files, stamps) && !is_same;
  std::optional<IndexedRun> run;
  bool goes_on = false;
  try {
    if (indexer_ && has_grown && !retries) run = indexer_->read(stamps);
    goes_on = run.has_value();
    if (!run) run = read_anew(stamps, publish);
  } catch (...) {
    drop_indexer();
    retry_at_ = Clock::now() + 10 * (Clock::now() - began) + 5s;
    throw;
  }
  is_unstored_ = goes_on;
  if (!goes_on) {
    retry_at_ = kNever;
    // What is lost time and again is pushed out by other runs, or by another board.
    losses_ += were_lost;
    if ((losses_ > 1 || !workshop_.cache.store(*run)) && !has_grown) workshop_.cache.spill(*run);
  }
  if (run->lacks_a_part && std::ranges::none_of(files, is_forbidden)) {
    retry_at_ = std::min(retry_at_, Clock::now() + 100 * cost_ + 5s);
  }
  rest_at_ = Clock::now() + patience();
  if (!goes_on && !is_worth_waiting_for(*run, has_grown)) drop_indexer();
  publish(run_ = std::make_shared<const IndexedRun>(std::move(*run)));
}

// It completes `stamps`. A write changes a file's time before its size, and gets a moment to end.
bool KeptRun::has_only_grown(const std::vector<ListedFile>& files, Stamps& stamps) const {
  add_ends(folder_, stamps, run_ ? run_->stamps : Stamps());
  if (!run_) return false;
  const Change change = change_of(folder_, run_->stamps, stamps);
  if (change != Change::kTouched || !indexer_) return change == Change::kGrown;
  std::this_thread::sleep_for(20ms);
  stamps = stamps_of(files);
  add_ends(folder_, stamps, run_->stamps);
  return change_of(folder_, run_->stamps, stamps) == Change::kGrown;
}

IndexedRun KeptRun::read_anew(const Stamps& stamps, const Publish& publish) {
  const auto start_over = [this] {
    drop_indexer();
    indexer_ = std::make_unique<RunIndexer>(folder_, workshop_.detail, [this](uint64_t bytes) {
      if (workshop_.is_closing) throw Error(Error::Code::kClosed, "the index is closed");
      workshop_.bytes_read += bytes;
    });
    ++workshop_.indexers;
  };
  const Clock::time_point began = Clock::now();
  start_over();
  bool goes_on = true;
  for (uint64_t bytes = workshop_.slice_bytes; !run_ && goes_on && bytes < bytes_of(stamps);
       bytes += std::max(workshop_.slice_bytes, bytes / 4)) {
    std::optional<IndexedRun> start = indexer_->read(start_of(stamps, bytes));
    goes_on = start.has_value();
    if (goes_on) publish(std::make_shared<const IndexedRun>(std::move(*start)));
  }
  std::optional<IndexedRun> run = goes_on ? indexer_->read(stamps) : std::nullopt;
  if (!run) {
    start_over();
    run = indexer_->read(stamps);
  }
  cost_ = Clock::now() - began;
  return std::move(run.value());
}

// Before a run has been seen to grow, only a few indexers wait, where reading again would be felt.
bool KeptRun::is_worth_waiting_for(const IndexedRun& run, bool has_grown) const {
  constexpr int kMostIndexers = 4;
  const bool has_ended = run.ending.has_died() || run.ending.stored == RunState::kFinished;
  const bool is_large = bytes_of(run.stamps) > 8 << 20;
  if (has_grown) return is_large || !has_ended;
  const auto lately = std::chrono::system_clock::now().time_since_epoch() - patience();
  const auto is_recent = [&](const Stamp& file) { return file.modified * 1ns > lately; };
  return is_large && !has_ended && workshop_.indexers <= kMostIndexers &&
         std::ranges::any_of(run.stamps, is_recent);
}

// So reading a run again for each of its rare events takes no more than a thousandth of the time.
Clock::duration KeptRun::patience() const {
  return std::max<Clock::duration>(1min, 1000 * cost_);
}

std::shared_ptr<const IndexedRun> KeptRun::rest() {
  drop_indexer();
  if (!std::exchange(is_unstored_, false)) return nullptr;
  IndexedRun run = *run_;
  if (!workshop_.cache.store(run)) return nullptr;
  return run_ = std::make_shared<const IndexedRun>(std::move(run));
}

void KeptRun::drop_indexer() {
  if (indexer_) --workshop_.indexers;
  indexer_.reset();
  rest_at_ = kNever;
}

}  // namespace tfeventd::reading::indexing
