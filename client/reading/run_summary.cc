#include "reading/run_summary.h"

#include <algorithm>
#include <unordered_set>

#include "reading/in_parallel.h"
#include "summary/decoders.h"

namespace tfeventd::reading {

std::vector<const TagSummary*> RunSummary::named_tags() const {
  std::vector<const TagSummary*> named;
  for (const TagSummary& tag : tags) {
    if (tag.kind != Kind::kGraph && tag.kind != Kind::kLayout) named.push_back(&tag);
  }
  return named;
}

std::optional<int64_t> RunSummary::last_step() const {
  std::optional<int64_t> highest;
  for (const TagSummary* tag : named_tags())
    highest = std::max(highest.value_or(tag->step), tag->step);
  return highest;
}

RunSummary Summarizer::update(const Folder& run) {
  while (!reader_ || !read(run)) {
    reader_ = std::make_unique<RunReader>(run.name, tags_, listener_);
    tallies_.clear();
    settings_ = {};
  }
  const Tags& tags = reader_->events().tags();
  RunSummary summary = settings_;
  summary.name = run.name;
  summary.bytes = run.event_bytes();
  summary.last_time = reader_->last_time();
  summary.has_died = reader_->has_died();
  summary.way_to_parent = reader_->way_to_parent();
  summary.has_only_single_points = reader_->has_only_single_points();
  if (tags.size() == 1) summary.only_tag = tags[0].tag;
  for (size_t index = 0; index < tallies_.size(); ++index) {
    const Tally& tally = tallies_[index];
    const RunPoint* last = tally.last.get();
    if (last == nullptr) continue;
    summary.tags.push_back({tags[index].tag, tags[index].kind, tally.points, last->step,
                            last->wall_time, last->number, tally.min, tally.max});
    for (const Recent& one : std::span(tally.recent).last(std::min(recent_, tally.recent.size()))) {
      summary.tags.back().recent.push_back(one.number);
    }
  }
  return summary;
}

bool Summarizer::read(const Folder& run) {
  const auto revisions = reader_->read(
      run.event_files, {[this](const Series& series, const RunPoint& point) { add(series, point); },
                        [this](const Reading& reading) { add_hparams(reading); }});
  if (!revisions || revisions->empty()) return revisions.has_value();
  if (run.event_files.front().bytes) {
    count_again(*revisions);
  } else {
    listener_.warn("a pipe cannot be read twice, so the steps that a resumed job abandoned count");
  }
  return true;
}

void Summarizer::count_again(const std::vector<RunReader::Revision>& revisions) {
  std::vector<bool> is_revised(tallies_.size());
  for (const RunReader::Revision& revision : revisions) {
    const size_t index = revision.series->index;
    if (index >= tallies_.size()) continue;
    is_revised[index] = true;
    tallies_[index] = {};
  }
  reader_->replay([&](uint32_t /*job*/, std::span<const RunPoint> points) {
    for (const RunPoint& point : points) {
      const Reading& reading = reader_->events().readings()[point.place.value];
      const size_t index = reading.series->index;
      if (index < is_revised.size() && is_revised[index] && reading.is_point()) {
        add(*reading.series, point);
      }
    }
  });
}

inline void Summarizer::add(const Series& series, const RunPoint& point) {
  if (series.index >= tallies_.size()) tallies_.resize(series.index + 1);
  if (!point.is_shown) return;
  if (series.kind == Kind::kScalar && !point.has_number) {
    return reader_->events().warn_of_no_number(series, point.step);
  }
  Tally& tally = tallies_[series.index];
  ++tally.points;
  if (point.number < tally.min || std::isnan(tally.min)) tally.min = point.number;
  if (point.number > tally.max || std::isnan(tally.max)) tally.max = point.number;
  tally.last.add(point);
  if (recent_ > 0) add_recent(tally, point);
}

void Summarizer::add_recent(Tally& tally, const RunPoint& point) const {
  std::vector<Recent>& recent = tally.recent;
  if (recent.size() >= 2 * recent_)
    recent.erase(recent.begin(), recent.end() - std::ssize(recent) / 2);
  const auto earlier = std::find_if(recent.rbegin(), recent.rend(), [&](const Recent& other) {
    if (other.turn != point.turn) return other.turn < point.turn;
    return !point.is_merged || other.wall_time <= point.wall_time;
  });
  recent.insert(earlier.base(), {point.turn, static_cast<float>(point.number), point.wall_time});
}

void Summarizer::add_hparams(const Reading& reading) {
  namespace tag = summary::schema::hparams;
  if (reading.series->tag == tag::kEndTag) settings_.has_session_end = true;
  if (reading.series->tag != tag::kStartTag) return;
  std::vector<HParam>& hparams = settings_.hparams;
  try {
    std::unordered_set<std::string> known;
    for (const HParam& hparam : hparams) known.insert(hparam.name);
    for (HParam& hparam : summary::decode_hparams(reading.value->plugin_content())) {
      if (known.insert(hparam.name).second) hparams.push_back(std::move(hparam));
    }
    // They are stored as a map, in an order that differs from run to run.
    std::ranges::sort(hparams, {}, &HParam::name);
    settings_.has_session = true;
  } catch (const summary::Malformed& error) {
    reader_->events().warn_once(*reading.series, reading.step, "cannot be read", error.what());
  }
}

std::vector<RunSummary> summarize(std::span<const Folder* const> runs, const Patterns& tags,
                                  const Listener& listener, size_t recent) {
  return in_parallel(runs.size(), [&](size_t run) {
    return Summarizer(tags, listener, recent).update(*runs[run]);
  });
}

}  // namespace tfeventd::reading
