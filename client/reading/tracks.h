#pragma once

#include <functional>
#include <vector>

#include "reading/jobs.h"

namespace tfeventd::reading {

// Follows one job's steps of one tag, to tell its lone points.
class Course {
 public:
  // Returns whether the point at this step is lone.
  bool go_to(int64_t step) {
    if (trend_ == Trend::kNone) {
      trend_ = Trend::kFirst;
    } else if (step > step_) {
      trend_ = Trend::kOnward;
    } else if (step < step_) {
      trend_ = trend_ == Trend::kBack || trend_ == Trend::kDown ? Trend::kDown : Trend::kBack;
    }
    step_ = step;
    return trend_ == Trend::kFirst || trend_ == Trend::kBack;
  }

  int64_t step() const { return step_; }

 private:
  enum class Trend : uint8_t { kNone, kFirst, kOnward, kBack, kDown };

  int64_t step_ = INT64_MAX;
  Trend trend_ = Trend::kNone;
};

// What each job has logged of one tag, which is its track, and what later jobs hide of that. Memory
// follows the number of jobs, not of points.
class Tracks {
 public:
  using Revise = std::function<void(uint32_t job, int64_t from_step)>;

  bool empty() const { return tracks_.empty(); }

  // Takes a job's next point, and judges it by what was last settled.
  void add(RunPoint& point, const Job& job) {
    if (current_ == tracks_.size() || tracks_[current_].job != point.job) turn_to(point.job, job);
    Track& track = tracks_[current_];
    if (track.phase != Phase::kRisen && point.step > track.course.step()) track.rise_to(point.step);
    track.highest = std::max(track.highest, point.step);
    point.is_lone = track.course.go_to(point.step);
    track.judge(point, job);
  }

  // Works out what is hidden, once the jobs have been arranged. It tells `revise` of the points
  // that would now be judged otherwise than they last were.
  void settle(const std::vector<Job>& jobs, const Revise& revise);

  void revise_all(const Revise& revise) const {
    for (const Track& track : tracks_) revise(track.job, INT64_MIN);
  }

  void judge(RunPoint& point, const Job& job) const;

 private:
  enum class Phase : uint8_t {
    kLevel,
    kLeftZero,  // It has risen once, from step 0. Only the next rise shows whether that is a leap.
    kRisen,
  };

  // By what a job that has only left zero is measured: the pace of the jobs before it or, if none
  // has risen, whether it has passed over one of their points.
  struct Earlier {
    float stride = 0;
    int64_t lowest_lone = INT64_MAX;
  };

  struct Track {
    void rise_to(int64_t step);
    int64_t cut(const Earlier& earlier) const;

    void judge(RunPoint& point, const Job& own) const {
      point.is_shown = (point.step < hidden_from || hidden_from == kNoCut) &&
                       (own.purges_beside.empty() || !own.is_purged(point.step, point.wall_time));
      point.is_merged = is_merged;
      point.turn = turn;
    }

    uint32_t job;
    uint32_t turn;
    int64_t hidden_from;
    int64_t highest = INT64_MIN;
    int64_t from = 0;  // Where it began to rise or, if it has only left zero, where it went.
    [[no_unique_address]] Course course;  // The next members fill its padding.
    Phase phase = Phase::kLevel;
    bool is_merged = false;
    float stride = 0;  // Of the rise from there.
  };

  void turn_to(uint32_t number, const Job& job);

  std::vector<Track> tracks_;  // By job.
  size_t current_ = 0;
};

}  // namespace tfeventd::reading
