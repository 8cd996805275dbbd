#include "reading/tracks.h"

namespace tfeventd::reading {
namespace {

bool is_leap(int64_t from_zero_to, float stride) {
  return static_cast<float>(from_zero_to) >= 2 * stride;
}

}  // namespace

void Tracks::Track::rise_to(int64_t step) {
  const int64_t before = course.step();
  stride = static_cast<float>(static_cast<uint64_t>(step) - static_cast<uint64_t>(before));
  const bool began_at_zero = phase == Phase::kLeftZero && !is_leap(before, stride);
  from = before == 0 ? step : began_at_zero ? 0 : before;
  phase = before == 0 ? Phase::kLeftZero : Phase::kRisen;
}

int64_t Tracks::Track::cut(const Earlier& earlier) const {
  if (phase != Phase::kLeftZero) return phase == Phase::kRisen ? from : kNoCut;
  return (earlier.stride > 0 ? is_leap(from, earlier.stride) : from > earlier.lowest_lone) ? kNoCut
                                                                                           : 0;
}

void Tracks::turn_to(uint32_t number, const Job& job) {
  auto track = std::ranges::lower_bound(tracks_, number, {}, &Track::job);
  if (track == tracks_.end() || track->job != number) {
    track = tracks_.insert(track, {number, static_cast<uint32_t>(tracks_.size()), job.purged_from});
  }
  current_ = static_cast<size_t>(track - tracks_.begin());
}

void Tracks::judge(RunPoint& point, const Job& job) const {
  const auto track = std::ranges::lower_bound(tracks_, point.job, {}, &Track::job);
  point.is_shown = false;  // If its file has been replaced since.
  if (track != tracks_.end() && track->job == point.job) track->judge(point, job);
}

void Tracks::settle(const std::vector<Job>& jobs, const Revise& revise) {
  std::vector<Track*> order;
  order.reserve(tracks_.size());
  for (Track& track : tracks_) order.push_back(&track);
  std::ranges::sort(order, {}, [&](const Track* track) {
    return std::pair(jobs[track->job].crew, jobs[track->job].position);
  });

  std::vector<Cuts::Cut> all;
  Earlier earlier;
  for (const Track* track : order) {
    const Job& job = jobs[track->job];
    const int64_t step = track->cut(earlier);
    if (step == kNoCut && track->highest > 0) {
      earlier.lowest_lone = std::min(earlier.lowest_lone, track->highest);
    }
    if (step == kNoCut || job.is_rejoined) continue;
    all.push_back({job.position, job.time(), step});
    earlier.stride = track->stride;
  }
  const Cuts cuts(std::move(all));

  const auto share_a_crew = [&](size_t one, size_t other) {
    return other < order.size() && jobs[order[one]->job].crew == jobs[order[other]->job].crew;
  };
  for (uint32_t index = 0; index < order.size(); ++index) {
    Track& track = *order[index];
    const Job& job = jobs[track.job];
    const Track before = track;
    track.hidden_from = std::min(job.purged_from, cuts.lowest_for(job.position, job.time()));
    track.turn = share_a_crew(index, index - 1) ? order[index - 1]->turn : index;
    track.is_merged = track.turn != index || share_a_crew(index, index + 1);

    int64_t from = job.revised_from;
    if (track.hidden_from != before.hidden_from) {
      from = std::min({from, track.hidden_from, before.hidden_from});
    }
    if (track.turn != before.turn || track.is_merged != before.is_merged) from = INT64_MIN;
    if (from != kNoCut && from <= track.highest) revise(track.job, from);
  }
}

}  // namespace tfeventd::reading
