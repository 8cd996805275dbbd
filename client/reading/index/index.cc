#include "reading/index/index.h"

#include <ctime>

#include "reading/log_directory.h"
#include "reading/marks.h"
#include "record/event_file_name.h"
#include "text/quote.h"

namespace tfeventd::reading::indexing {
namespace {

using namespace std::chrono_literals;

constexpr uint64_t kFirstTicket = 1;

// The cost of the calling thread's work. Waiting counts little, since on a busy machine it is
// mostly for the processor.
class Meter {
 public:
  Clock::duration cost() const {
    return std::max(processor_time() - processor_time_, (Clock::now() - began_) / 20);
  }

 private:
  static Clock::duration processor_time() {
    timespec time{};
    ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * 1s + time.tv_nsec * 1ns;
  }

  Clock::duration processor_time_ = processor_time();
  Clock::time_point began_ = Clock::now();
};

}  // namespace

Clock::time_point Index::Rhythm::next(bool is_asked) const {
  return last + (is_asked ? std::max<Clock::duration>(5ms, 20 * cost)
                          : std::max<Clock::duration>(100ms, 100 * cost));
}

Index::Index(const Options& options)
    : roots_(options.roots),
      follows_(options.follows),
      workshop_{options.detail, options.slice_bytes,
                Cache(options.cache, options.detail, options.most_cache_bytes)} {
  for (Root& root : roots_)
    root.path = std::filesystem::absolute(root.path.empty() ? "." : root.path);
  try {
    const os::Lock lock(mutex_);
    ask_for_look();
    threads_.emplace_back(&Index::watch, this);
    // One may be busy with a large run. A login node is shared, and more would wait for the disk.
    for (unsigned left = std::clamp(std::thread::hardware_concurrency(), 2U, 4U); left > 0;
         --left) {
      threads_.emplace_back(&Index::work, this);
    }
  } catch (...) {
    close();
    throw;
  }
}

void Index::close() {
  os::Lock lock(mutex_);
  if (workshop_.is_closing.exchange(true)) return;
  std::vector<std::thread> threads = std::move(threads_);
  for (auto* changed : {&wanted_, &queued_, &advanced_}) changed->notify_all();
  lock.unlock();
  for (std::thread& thread : threads) thread.join();
  lock.lock();
  for (const auto& [name, entry] : entries_) entry->kept.rest();
}

uint64_t Index::wait(uint64_t version, Clock::duration time) {
  const Clock::time_point limit = Clock::now() + time;
  const os::Lock lock(mutex_);
  if (++waiters_ == 1) wanted_.notify_one();
  while (version_ == version && !workshop_.is_closing && mutex_.wait_until(advanced_, limit)) {
  }
  --waiters_;
  return version_;
}

void Index::refresh() {
  const os::Lock lock(mutex_);
  must_walk_ = true;
  const Ticket ticket = ask_for_look();
  while (!workshop_.is_closing && !open_.empty() && *open_.begin() <= ticket)
    mutex_.wait(advanced_);
}

std::optional<std::pair<uint64_t, uint64_t>> Index::progress() {
  const os::Lock lock(mutex_);
  if (!open_.contains(kFirstTicket) || workshop_.is_closing) return std::nullopt;
  return std::pair(std::min(workshop_.bytes_read.load(), first_bytes_), first_bytes_);
}

std::vector<std::string> Index::take_warnings() {
  const os::Lock lock(mutex_);
  return std::exchange(warnings_, {});
}

std::vector<ServedRun> Index::runs() {
  const os::Lock lock(mutex_);
  catch_up();
  std::vector<ServedRun> runs;
  runs.reserve(entries_.size());
  for (const auto& [name, entry] : entries_) {
    if (entry->served.run) runs.push_back(entry->served);
  }
  return runs;
}

std::optional<ServedRun> Index::find(const std::string& name) {
  const os::Lock lock(mutex_);
  catch_up();
  const auto found = entries_.find(name);
  if (found == entries_.end() || !found->second->served.run) return std::nullopt;
  return found->second->served;
}

std::vector<ListedFile> Index::files_of_run(const std::string& name) {
  const os::Lock lock(mutex_);
  const auto found = entries_.find(name);
  if (found == entries_.end()) return {};
  return files_of(found->second->folder, found->second->seen);
}

std::optional<ServedRun> Index::mend(const ServedRun& lost) {
  const os::Lock lock(mutex_);
  const auto found = entries_.find(lost.name);
  if (found == entries_.end()) return std::nullopt;
  const EntryPtr entry = found->second;
  if (entry->served.run == lost.run) {
    entry->is_lost = true;
    schedule(entry, ++latest_ticket_, true);
  }
  while (entry->served.run == lost.run && (entry->due || entry->is_taken) &&
         !workshop_.is_closing) {
    mutex_.wait(advanced_);
  }
  return entry->served.run ? std::optional(entry->served) : std::nullopt;
}

void Index::catch_up() {
  const Clock::time_point now = Clock::now();
  const bool is_time = now >= std::min(walks_.next(true), glances_.next(true));
  if (!follows_ || !is_time || asked_ || is_looking_) return;
  const Ticket ticket = ask_for_look();
  while (open_.contains(ticket) && !workshop_.is_closing &&
         mutex_.wait_until(advanced_, now + 100ms)) {
  }
}

// The watcher resets `asked_` as it begins that look.
Index::Ticket Index::ask_for_look() {
  if (!asked_) open_.insert(*(asked_ = ++latest_ticket_));
  wanted_.notify_one();
  return *asked_;
}

void Index::watch() {
  os::Lock lock(mutex_);
  while (!workshop_.is_closing) {
    const bool is_asked = asked_.has_value();
    if (!is_asked && (waiters_ == 0 || !follows_)) {
      mutex_.wait(wanted_);
      continue;
    }
    const Clock::time_point next = std::min(walks_.next(false), glances_.next(false));
    if (!is_asked && Clock::now() < next) {
      mutex_.wait_until(wanted_, next);
      continue;
    }
    const Ticket ticket = ask_for_look();
    asked_.reset();
    const bool walks = std::exchange(must_walk_, false) || Clock::now() >= walks_.next(is_asked);
    is_looking_ = true;
    lock.unlock();
    const Clock::duration cost = walks ? walk(ticket) : glance(ticket);
    lock.lock();
    is_looking_ = false;
    const Meter meter;
    if (walks) judge_states();
    glances_ = {Clock::now(), walks ? 0s : cost};
    if (walks) walks_ = {glances_.last, cost + meter.cost()};
    finish(ticket);
  }
}

std::map<std::string, Folder> Index::list() {
  std::vector<std::string> warnings;
  const auto skipped = [&](const Skipped& what) {
    const bool is_gone = what.cause == std::errc::no_such_file_or_directory;
    const bool matters = what.kind == Skipped::Kind::kUnreadable ||
                         (what.kind == Skipped::Kind::kNoFile &&
                          record::is_event_file_name(what.path.filename().native()));
    if (!matters || is_gone) return;
    warnings.push_back(text::quote(what.path.native()) + " is left out: " + what.cause.message());
  };
  std::map<std::string, Folder> runs;
  for (const Root& root : roots_) {
    try {
      for (Folder& folder : list_folders(root.path, {.skipped = skipped})) {
        if (folder.event_files.empty()) continue;
        std::string name = as_text(root.prefix + folder.name);
        const auto namesake = runs.find(name);
        if (namesake != runs.end() && namesake->second.path != folder.path)
          name = as_text(folder.path.native());
        runs.emplace(std::move(name), std::move(folder));
      }
    } catch (const std::exception& error) {
      warnings.emplace_back(error.what());
    }
  }
  const os::Lock lock(mutex_);
  for (const std::string& warning : warnings) warn(warning);
  return runs;
}

Clock::duration Index::walk(Ticket ticket) {
  const Meter meter;
  const std::map<std::string, Folder> runs = list();
  std::vector<std::pair<const std::pair<const std::string, Folder>*, Stamps>> arrivals;
  for (const auto& run : runs) {
    Stamps stamps = stamps_of(run.second.event_files);
    const os::Lock lock(mutex_);
    const auto known = entries_.find(run.first);
    if (known != entries_.end() && known->second->folder == run.second.path) {
      check(known->second, std::move(stamps), ticket);
    } else {
      arrivals.emplace_back(&run, std::move(stamps));
    }
  }
  const Clock::duration cost = meter.cost();
  for (auto& [run, stamps] : arrivals) {
    if (!workshop_.is_closing) take_new(run->first, run->second, std::move(stamps), ticket);
  }

  const os::Lock lock(mutex_);
  const auto is_gone = [&](const auto& entry) { return !runs.contains(entry.first); };
  if (const auto first = std::ranges::find_if(entries_, is_gone); first != entries_.end()) {
    const std::string name = text::quote(first->first);
    const size_t more = std::erase_if(entries_, is_gone) - 1;
    warn("the run " + name +
         (more == 0 ? " is gone" : " and " + std::to_string(more) + " more are gone"));
    ++version_;
  }
  return cost;
}

Clock::duration Index::glance(Ticket ticket) {
  const Meter meter;
  std::vector<std::pair<EntryPtr, std::vector<ListedFile>>> awake;
  {
    const os::Lock lock(mutex_);
    for (const auto& [name, entry] : entries_) {
      if (entry->is_awake) awake.emplace_back(entry, files_of(entry->folder, entry->seen));
    }
  }
  for (const auto& [entry, files] : awake) {
    Stamps stamps = stamps_of(files);
    const os::Lock lock(mutex_);
    check(entry, std::move(stamps), ticket);
  }
  return meter.cost();
}

void Index::take_new(const std::string& name, const Folder& folder, Stamps stamps, Ticket ticket) {
  const auto entry = std::make_shared<Entry>(folder.path, workshop_);
  const std::shared_ptr<const IndexedRun> cached = entry->kept.load(stamps);
  entry->served.name = name;
  entry->seen = std::move(stamps);
  const os::Lock lock(mutex_);
  entries_[name] = entry;
  if (cached) publish(*entry, cached);
  if (cached && cached->stamps == entry->seen) return;
  if (ticket == kFirstTicket) first_bytes_ += bytes_of(entry->seen);
  schedule(entry, ticket, false);
}

void Index::check(const EntryPtr& entry, Stamps stamps, Ticket ticket) {
  if (stamps == entry->seen && Clock::now() < entry->next_update) return;
  entry->seen = std::move(stamps);
  schedule(entry, ticket, entry->is_awake);
}

void Index::schedule(const EntryPtr& entry, Ticket ticket, bool is_urgent) {
  if (entry->due) return;
  entry->due = ticket;
  entry->next_update = Clock::time_point::max();
  open_.insert(ticket);
  if (entry->is_taken) return;
  is_urgent ? queue_.push_front(entry) : queue_.push_back(entry);
  queued_.notify_one();
}

void Index::work() {
  os::Lock lock(mutex_);
  while (!workshop_.is_closing) {
    if (queue_.empty()) {
      mutex_.wait(queued_);
      continue;
    }
    const EntryPtr entry = std::move(queue_.front());
    queue_.pop_front();
    entry->is_taken = true;
    const Ticket ticket = *std::exchange(entry->due, std::nullopt);
    const bool was_lost = std::exchange(entry->is_lost, false);
    const std::vector<ListedFile> files = files_of(entry->folder, entry->seen);
    lock.unlock();

    const Meter meter;
    std::string failure;
    try {
      entry->kept.update(files, was_lost, [&](std::shared_ptr<const IndexedRun> run) {
        const os::Lock again(mutex_);
        publish(*entry, std::move(run));
      });
    } catch (const std::exception& error) {
      failure = error.what();
    }

    lock.lock();
    if (!failure.empty() && !workshop_.is_closing) {
      warn("cannot read the run " + text::quote(entry->served.name) + ": " +
           text::printable(failure));
    }
    // What a run adds counts a little, so that many live runs slow the pace and none stalls it.
    if (entry->is_awake) glances_.cost += std::min<Clock::duration>(meter.cost() / 10, 1ms);
    entry->is_taken = false;
    entry->is_awake = entry->kept.is_awake();
    entry->next_update = entry->kept.next_update();
    if (entry->due) queue_.push_back(entry);
    if (is_unjudged_ && queue_.empty()) judge_states();
    finish(ticket);
  }
}

void Index::publish(Entry& entry, std::shared_ptr<const IndexedRun> run) {
  ServedRun& served = entry.served;
  for (const std::string& warning : run->warnings) warn(warning);
  const bool is_news = !served.run || served.run->stamps != run->stamps || served.run->lacks_a_part;
  served.run = std::move(run);
  if (!is_news) return;
  if (served.version == 0 || !entry.has_family) judge(served, served.run->ending);
  is_unjudged_ = true;
  served.version = ++version_;
  advanced_.notify_all();
}

void Index::finish(Ticket ticket) {
  open_.erase(open_.find(ticket));
  advanced_.notify_all();
}

// Runs fall silent as time passes, and share their ends with their sub-runs.
void Index::judge_states() {
  is_unjudged_ = false;
  std::map<std::string, std::vector<Entry*>> families;  // By the parent's name.
  for (const auto& [name, entry] : entries_) {
    entry->has_family = false;
    const IndexedRun* run = entry->served.run.get();
    if (run && !run->way_to_parent.empty())
      families[run_at(name, run->way_to_parent)].push_back(entry.get());
  }
  for (auto& [name, family] : families) {
    auto parent = entries_.find(name);
    if (parent == entries_.end()) parent = entries_.find(name + "/.");  // A root with a prefix.
    if (parent != entries_.end() && parent->second->served.run)
      family.push_back(parent->second.get());
    std::deque<Ending> endings;
    std::vector<Ending*> all;
    for (const Entry* entry : family)
      all.push_back(&endings.emplace_back(entry->served.run->ending));
    join_endings(all);
    for (size_t at = 0; at < family.size(); ++at) {
      if (!std::exchange(family[at]->has_family, true)) judge(family[at]->served, endings[at]);
    }
  }
  for (const auto& [name, entry] : entries_) {
    if (entry->served.run && !entry->has_family) judge(entry->served, entry->served.run->ending);
  }
}

void Index::judge(ServedRun& served, const Ending& ending) {
  const RunState state = ending.state_at(wall_time_now());
  if (state == served.state && ending.cause == served.cause) return;
  served.state = state;
  served.cause = ending.cause;
  served.version = ++version_;
}

void Index::warn(const std::string& warning) {
  if (warned_.insert(warning).second) warnings_.push_back(warning);
}

}  // namespace tfeventd::reading::indexing
