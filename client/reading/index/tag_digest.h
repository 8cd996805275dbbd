#pragma once

#include <map>

#include "reading/index/indexed_run.h"
#include "reading/index/sieve.h"
#include "reading/last_value.h"

namespace tfeventd::reading::indexing {

// What the index keeps of one tag while its run is read: of a curve, what passes each job's sieve;
// of all else, the place of each point. The buckets are as narrow as makes no more than twice
// `detail` of them, so the result follows from the points that show alone.
class TagDigest {
 public:
  // `tag` has what its first value says. A `detail` of 0 keeps all.
  TagDigest(IndexedTag tag, size_t detail) : tag_(std::move(tag)), detail_(detail) {}

  // Takes a point that shows.
  void add(const RunPoint& point) {
    if (latest_ == nullptr || latest_job_ != point.job) turn_to(point);
    Track& track = *latest_;
    ++track.points;
    ++points_;
    track.last.add(point);
    track.max_step = std::max(track.max_step, point.step);
    track.max_wall_time = std::max(track.max_wall_time, point.wall_time);
    if (!tag_.facts.is_scalar)
      return track.spots.push_back({point.step, point.wall_time, point.place});
    if (needs_more_than(width_)) width_ *= 2;
    track.sieve.add(point, width_);
  }

  void note_length(size_t strings);

  // So that the job's points can be added again.
  void forget(uint32_t job);

  // If so many points were forgotten that the rest must be kept in more detail, it forgets those
  // too, and returns their jobs.
  std::vector<uint32_t> forget_if_too_coarse();

  // Adds the tag and its packed points to `run`, if it has anything to show. `positions` are those
  // of the jobs, and `files` gives each file's place among the run's stamps.
  void add_to(IndexedRun& run, std::span<const uint32_t> positions,
              std::span<const uint32_t> files);

 private:
  struct Track {
    uint32_t turn = 0;
    bool is_merged = false;
    uint64_t points = 0;
    int64_t max_step = INT64_MIN;
    double max_wall_time = -HUGE_VAL;
    LastValue last;
    Sieve sieve;
    std::vector<Spot> spots;
  };

  bool needs_more_than(uint64_t width) const {
    constexpr size_t kLeastDetail = 128;  // With fewer buckets, a slope would hide a spike.
    return detail_ > 0 && points_ > 2 * std::max(detail_, kLeastDetail) * width;
  }
  void turn_to(const RunPoint& point);

  IndexedTag tag_;
  size_t detail_;
  std::map<uint32_t, Track> tracks_;  // By job.
  Track* latest_ = nullptr;
  uint32_t latest_job_ = 0;
  uint64_t points_ = 0;
  uint64_t width_ = 1;
};

}  // namespace tfeventd::reading::indexing
