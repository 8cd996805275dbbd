#pragma once

#include <deque>
#include <thread>

#include "reading/index/kept_run.h"

namespace tfeventd::reading::indexing {

struct ServedRun {
  std::string name;
  std::shared_ptr<const IndexedRun> run;
  RunState state = RunState::kUnknown;
  std::string cause;
  uint64_t version = 0;  // That of the index when it last changed.
};

// The runs of some log directories, for the board. One thread looks for changes, and a few read.
//
// It polls, since a network file system tells of no change that another machine makes, but only
// while somebody asks or waits, and for a small share of the time. For any thread.
class Index {
 public:
  struct Root {
    std::string prefix;  // Of its runs' names.
    std::filesystem::path path;
  };

  struct Options {
    std::vector<Root> roots;
    std::filesystem::path cache;  // None if empty.
    size_t detail = 1000;         // The most points that will be asked of a curve; 0 for all.
    bool follows = true;          // Else only refresh() looks for news.
    uint64_t most_cache_bytes = 10'000'000'000;
    uint64_t slice_bytes = 64 << 20;  // A new run that is larger shows bit by bit.
  };

  explicit Index(const Options& options);
  ~Index() { close(); }

  // Ends its threads, and stores what has grown. It goes on serving what it has.
  void close();

  // Returns its version, once that is another or the time is over.
  uint64_t wait(uint64_t version, Clock::duration time);

  // Returns once it holds all that the log held at the call.
  void refresh();

  // The bytes done and the bytes in all, until it has been through the log once.
  std::optional<std::pair<uint64_t, uint64_t>> progress();

  std::vector<std::string> take_warnings();
  size_t detail() const { return workshop_.detail; }

  // These first look for news, if it is time and that is quick.
  std::vector<ServedRun> runs();
  std::optional<ServedRun> find(const std::string& name);

  // Those that were last seen, whether they have been read or not.
  std::vector<ListedFile> files_of_run(const std::string& name);

  // Makes a run anew whose packed points are `lost`, and returns it unless it is gone.
  std::optional<ServedRun> mend(const ServedRun& lost);

 private:
  // Numbers the looks, and with that the work which each has found.
  using Ticket = uint64_t;

  // The lock guards all but `kept`, which is for whoever set `is_taken`.
  struct Entry {
    Entry(const std::filesystem::path& path, Workshop& workshop)
        : folder(path), kept(path, workshop) {}

    const std::filesystem::path folder;
    KeptRun kept;
    ServedRun served;
    Stamps seen;
    Clock::time_point next_update = Clock::time_point::max();
    std::optional<Ticket> due;
    bool is_taken = false;
    bool is_lost = false;
    bool is_awake = false;
    bool has_family = false;
  };
  using EntryPtr = std::shared_ptr<Entry>;

  // When a kind of look was last made, and what it cost.
  struct Rhythm {
    Clock::time_point next(bool is_asked) const;

    Clock::time_point last;
    Clock::duration cost{};
  };

  void watch();
  Clock::duration walk(Ticket ticket);
  Clock::duration glance(Ticket ticket);
  std::map<std::string, Folder> list();
  void take_new(const std::string& name, const Folder& folder, Stamps stamps, Ticket ticket);
  void check(const EntryPtr& entry, Stamps stamps, Ticket ticket) REQUIRES(mutex_);
  void schedule(const EntryPtr& entry, Ticket ticket, bool is_urgent) REQUIRES(mutex_);
  void work();
  void publish(Entry& entry, std::shared_ptr<const IndexedRun> run) REQUIRES(mutex_);
  void finish(Ticket ticket) REQUIRES(mutex_);
  void judge_states() REQUIRES(mutex_);
  void judge(ServedRun& served, const Ending& ending) REQUIRES(mutex_);
  void catch_up() REQUIRES(mutex_);
  Ticket ask_for_look() REQUIRES(mutex_);
  void warn(const std::string& warning) REQUIRES(mutex_);

  std::vector<Root> roots_;
  const bool follows_;
  Workshop workshop_;

  os::Mutex mutex_;
  std::condition_variable wanted_;    // For the watcher.
  std::condition_variable queued_;    // For the workers.
  std::condition_variable advanced_;  // For the callers.
  std::map<std::string, EntryPtr> entries_ GUARDED_BY(mutex_);
  std::deque<EntryPtr> queue_ GUARDED_BY(mutex_);
  std::multiset<Ticket> open_ GUARDED_BY(mutex_);  // One for each look and update that is not done.
  Ticket latest_ticket_ GUARDED_BY(mutex_) = 0;
  std::optional<Ticket> asked_ GUARDED_BY(mutex_);
  bool must_walk_ GUARDED_BY(mutex_) = true;
  bool is_looking_ GUARDED_BY(mutex_) = false;
  bool is_unjudged_ GUARDED_BY(mutex_) = false;
  int waiters_ GUARDED_BY(mutex_) = 0;
  Rhythm walks_ GUARDED_BY(mutex_);
  Rhythm glances_ GUARDED_BY(mutex_);  // At the runs that are awake.
  uint64_t version_ GUARDED_BY(mutex_) = 0;
  uint64_t first_bytes_ GUARDED_BY(mutex_) = 0;
  std::set<std::string> warned_ GUARDED_BY(mutex_);
  std::vector<std::string> warnings_ GUARDED_BY(mutex_);
  std::vector<std::thread> threads_ GUARDED_BY(mutex_);
};

}  // namespace tfeventd::reading::indexing
