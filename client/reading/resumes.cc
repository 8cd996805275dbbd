#include "reading/resumes.h"

#include <algorithm>

namespace tfeventd::reading {

void Resumes::Cuts::add(uint64_t place, int64_t step) {
  while (!cuts_.empty() && cuts_.back().step >= step) cuts_.pop_back();
  cuts_.push_back({place, step});
}

bool Resumes::Cuts::abandon(uint64_t place, int64_t step) const {
  const auto next = std::ranges::upper_bound(cuts_, place, {}, &Cut::place);
  return next != cuts_.end() && step >= next->step;
}

void Resumes::purge(uint64_t place, int64_t step) {
  begin_job();
  if (step > highest_step_) return;
  purges_.add(place, step);
  found_any_ = true;
}

void Resumes::note_first(Tag& tag, uint64_t place, int64_t step) {
  if (tag.job_ != 0 && step <= tag.highest_step_) {
    tag.cuts_.add(place, step);
    found_any_ = true;
  }
  tag.job_ = job_;
  tag.highest_step_ = step;
}

}  // namespace tfeventd::reading
