#pragma once

#include <map>
#include <optional>

#include "reading/ending.h"
#include "reading/marks.h"
#include "reading/placeholders.h"
#include "reading/tracks.h"

namespace tfeventd::reading {

// Decides what a run's values are, by the rules of docs/results.md, in one pass that can go on as
// the run grows. Memory follows the numbers of files and of tags in each job, and the largest
// event. For one thread at a time.
class RunReader {
 public:
  struct Sink {
    // Each point of a chosen tag that is no placeholder, hidden or not. Those of one tag and job
    // come in the order in which they are stored.
    std::function<void(const Series&, const RunPoint&)> point;
    std::function<void(const Reading&)> hparams;
    std::function<void(const Reading&)> text;  // Chosen or not.
    std::function<void(uint32_t file)> event;  // Before its points. It is in events().
  };

  // What was said of a job's points of a tag, from a step on, no longer holds: they are hidden now,
  // show again, or have another turn.
  struct Revision {
    const Series* series;
    uint32_t job;
    int64_t from_step;
  };

  // `points` has an entry for each of the event's readings. What is no point of a chosen tag shows.
  using Visit = std::function<void(uint32_t job, std::span<const RunPoint> points)>;

  // `tags` and `listener` must outlive it.
  RunReader(const std::string& run, const Patterns& tags, const Listener& listener,
            Check check = {})
      : events_(run, tags, listener, std::move(check)) {}

  // Gives `sink` what the files have gained, and returns what that changes for all points given so
  // far. Returns nothing if what was read before no longer holds, as when a file is gone; then a
  // new reader has to start over. That never happens the first time.
  std::optional<std::vector<Revision>> read(const std::vector<ListedFile>& files, const Sink& sink);

  // Brings a point that was given earlier up to date.
  void judge(const Series& series, RunPoint& point) const;

  // Goes through all that was read once more, job by job, with each event in events(). Only
  // `listener` hears of it. A pipe cannot be read again. It asks `wants` as each job's turn comes.
  void replay(const Visit& visit, const Listener& listener = {},
              const std::function<bool(uint32_t job)>& wants = {});

  const ListedFile& file(const Place& place) const { return files_[place.file].listed; }
  EventReader& events() { return events_; }

  // These are about all that was read, chosen or not.
  const std::vector<Job>& jobs() const { return jobs_; }
  const std::vector<uint32_t>& order_of_jobs() const { return order_; }
  Ending ending() const { return ending_of(jobs_, order_); }
  std::optional<double> last_time() const { return reading::last_time(jobs_, order_); }
  const std::string& way_to_parent() const { return way_to_parent_; }
  bool has_only_single_points() const;

 private:
  struct Chain {
    uint32_t job;
    uint32_t file;
    Placeholders::Context context;
  };

  // Few tags have any.
  struct StandIns {
    std::map<Place, RunPoint::Role> roles;  // Of the placeholders too.
    Tracks tracks;
    std::vector<RunPoint> waiting;  // Not given yet.
    bool were_given = false;
  };

  struct Tag {
    uint64_t points = 0;  // Stored ones.
    Tracks tracks;
    std::unique_ptr<StandIns> stand_ins;
  };

  bool read_chain(uint32_t first_file, const Sink& sink);
  void take_values(Chain& chain, const Sink& sink, const auto& release);
  void take_mark(Chain& chain);
  void take_end(Job& job, Mark mark);
  void begin_job(Chain& chain);
  void look_for_curve(const Series& series, const RunPoint& point);
  void take_point(const Series& series, RunPoint& point, const Sink& sink);
  void take_placeholder(Tag& tag, RunPoint& point);
  std::vector<Revision> settle(const Sink& sink);
  void judge_again(const Series& series, RunPoint& point,
                   std::pair<uint32_t, Course>& course) const;
  void describe(const Reading& reading, uint32_t file, uint32_t job, RunPoint& point) const;

  EventReader events_;
  RunFiles files_;
  std::map<uint32_t, Chain> chains_;  // By their first files.
  Placeholders placeholders_;
  std::vector<Job> jobs_;
  std::vector<uint32_t> order_;
  std::vector<Tag> tags_;  // By series.
  // The latest steps, by job and series, of the jobs that have no curve yet.
  std::map<std::pair<uint32_t, size_t>, int64_t> lone_steps_;
  std::string way_to_parent_;
};

}  // namespace tfeventd::reading
