#pragma once

#include <cstdint>
#include <limits>
#include <vector>

namespace tfeventd::reading {

// Finds the points of one run that a resumed job has abandoned. That is known only after them, so a
// first pass notes each point and a second, if it found any, asks about each. A point's `place` is
// how many came before it in the run. Memory follows the number of resumes, not of points.
//
//   - A SessionLog START abandons all points from its step on.
//   - A job's first point of a tag abandons that tag's points from its step on. A job begins with
//     a file, a version record, a START, or after a job's death.
class Resumes {
  // Each abandons the points before its place that have its step or a higher one. Both rise along
  // the list.
  class Cuts {
   public:
    void add(uint64_t place, int64_t step);
    bool abandon(uint64_t place, int64_t step) const;

   private:
    struct Cut {
      uint64_t place;
      int64_t step;
    };

    std::vector<Cut> cuts_;
  };

 public:
  // What it has to remember of one tag.
  class Tag {
    friend class Resumes;

    uint64_t job_ = 0;  // Of its latest point; 0 before its first.
    int64_t highest_step_ = 0;
    Cuts cuts_;
  };

  void begin_job() { ++job_; }
  void purge(uint64_t place, int64_t step);

  void note(Tag& tag, uint64_t place, int64_t step) {
    if (step > highest_step_) highest_step_ = step;
    if (tag.job_ != job_) return note_first(tag, place, step);
    if (step > tag.highest_step_) tag.highest_step_ = step;
  }

  bool found_any() const { return found_any_; }
  bool is_abandoned(const Tag& tag, uint64_t place, int64_t step) const {
    return purges_.abandon(place, step) || tag.cuts_.abandon(place, step);
  }

 private:
  void note_first(Tag& tag, uint64_t place, int64_t step);

  uint64_t job_ = 1;
  bool found_any_ = false;
  int64_t highest_step_ = std::numeric_limits<int64_t>::min();
  Cuts purges_;
};

}  // namespace tfeventd::reading
