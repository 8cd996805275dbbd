#include "reading/index/tag_digest.h"

#include "record/crc32c.h"
#include "summary/schema.h"

namespace tfeventd::reading::indexing {
namespace {

// The items of `tracks`, which are by turn, in the order of RunPoint::comes_before().
template <class Item>
std::vector<Item> in_order(const auto& tracks, const auto& items_of) {
  std::vector<Item> all;
  ptrdiff_t turn_start = 0;
  for (size_t index = 0; index < tracks.size(); ++index) {
    const std::span<const Item> items = items_of(*tracks[index]);
    all.insert(all.end(), items.begin(), items.end());
    if (index + 1 < tracks.size() && tracks[index + 1]->turn == tracks[index]->turn) continue;
    if (tracks[index]->is_merged) {
      std::ranges::stable_sort(all.begin() + turn_start, all.end(), {}, [](const Item& item) {
        return std::pair(item.wall_time, item.step);
      });
    }
    turn_start = std::ssize(all);
  }
  return all;
}

void note_nan(const Dot& dot, IndexedTag::Facts& facts) {
  const bool is_earlier =
      std::pair(dot.wall_time, dot.step) < std::pair(facts.nan_wall_time, facts.nan_step);
  if (std::exchange(facts.has_nan, true) && !is_earlier) return;
  facts.nan_step = dot.step;
  facts.nan_wall_time = dot.wall_time;
}

}  // namespace

void TagDigest::turn_to(const RunPoint& point) {
  latest_job_ = point.job;
  latest_ = &tracks_.try_emplace(point.job, Track{point.turn, point.is_merged}).first->second;
}

void TagDigest::note_length(size_t strings) {
  tag_.facts.max_length = std::max(tag_.facts.max_length, static_cast<uint32_t>(strings));
}

void TagDigest::forget(uint32_t job) {
  latest_ = nullptr;
  if (const auto track = tracks_.extract(job)) points_ -= track.mapped().points;
  if (tracks_.empty()) width_ = 1;
}

std::vector<uint32_t> TagDigest::forget_if_too_coarse() {
  std::vector<uint32_t> jobs;
  if (width_ == 1 || needs_more_than(width_ / 2)) return jobs;
  while (!tracks_.empty()) forget(jobs.emplace_back(tracks_.begin()->first));
  return jobs;
}

void TagDigest::add_to(IndexedRun& run, std::span<const uint32_t> positions,
                       std::span<const uint32_t> files) {
  if (points_ == 0 && tag_.plugin != summary::schema::plugin::kHParams) return;
  std::map<std::pair<uint32_t, uint32_t>, Track*> by_turn;
  for (auto& [job, track] : tracks_) by_turn[{track.turn, positions[job]}] = &track;

  IndexedTag::Facts& facts = run.tags.emplace_back(tag_).facts;
  std::vector<Track*> tracks;
  LastValue last;
  for (const auto& [turn, track] : by_turn) {
    const bool is_first = tracks.empty();
    if (is_first || track->max_step > facts.max_step) facts.max_step = track->max_step;
    facts.max_wall_time = std::max(facts.max_wall_time, track->max_wall_time);
    last.add(track->last);
    tracks.push_back(track);
  }
  if (const RunPoint* point = last.get()) {
    facts.step = point->step;
    facts.wall_time = point->wall_time;
    facts.number = point->number;
  }
  facts.points = points_;
  facts.is_whole = width_ == 1;
  facts.offset = run.packed.size();
  if (facts.is_scalar) {
    const auto dots = in_order<Dot>(tracks, [&](Track& track) { return track.sieve.sift(width_); });
    for (const Dot& dot : dots) {
      if (!std::isfinite(dot.number)) note_nan(dot, facts);
    }
    pack(dots, run.packed);
  } else {
    auto spots = in_order<Spot>(tracks, [](Track& track) { return std::span(track.spots); });
    for (Spot& spot : spots) spot.place.file = files[spot.place.file];
    pack(spots, run.packed);
  }
  facts.bytes = run.packed.size() - facts.offset;
  facts.crc = record::crc32c(std::string_view(run.packed).substr(facts.offset));
}

}  // namespace tfeventd::reading::indexing
