#include "reading/run_summary.h"

#include <algorithm>
#include <unordered_map>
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

const TagSummary* RunSummary::first_nan() const {
  const TagSummary* first = nullptr;
  for (const TagSummary& tag : tags) {
    if (tag.first_nan && (first == nullptr || *tag.first_nan < *first->first_nan)) first = &tag;
  }
  return first;
}

RunSummary Summarizer::update(const Folder& run) {
  while (!reader_ || !read(run)) {
    reader_ = std::make_unique<RunReader>(run.name, tags_, listener_);
    tallies_.clear();
    settings_ = {};
    text_settings_ = {};
  }
  const Tags& tags = reader_->events().tags();
  RunSummary summary = settings_;
  summary.name = run.name;
  summary.bytes = run.event_bytes();
  summary.last_time = reader_->last_time();
  summary.ending = reader_->ending();
  if (detail_.jobs) {
    for (const uint32_t job : reader_->order_of_jobs())
      summary.jobs.push_back(reader_->jobs()[job]);
  }
  if (detail_.text_settings) summary.text_settings = text_settings_.all();
  summary.way_to_parent = reader_->way_to_parent();
  summary.has_only_single_points = reader_->has_only_single_points();
  if (tags.size() == 1) summary.only_tag = tags[0].tag;
  summary.tags.reserve(tallies_.size());
  for (size_t index = 0; index < tallies_.size(); ++index) {
    const Tally& tally = tallies_[index];
    const RunPoint* last = tally.last.get();
    if (last == nullptr) continue;
    TagSummary& tag = summary.tags.emplace_back(tally.sums);
    tag.tag = tags[index].tag;
    tag.kind = tags[index].kind;
    tag.step = last->step;
    tag.wall_time = last->wall_time;
    tag.last = last->number;
  }
  return summary;
}

bool Summarizer::read(const Folder& run) {
  const auto revisions = reader_->read(
      run.event_files, {[this](const Series& series, const RunPoint& point) { add(series, point); },
                        [this](const Reading& reading) { add_hparams(reading); },
                        [this](const Reading& text) {
                          if (detail_.text_settings) text_settings_.take(text);
                        }});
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
  tally.last.add(point);
  TagSummary& sums = tally.sums;
  ++sums.points;
  if (series.kind != Kind::kScalar) return;
  sums.take_as_extreme(point.number, point.step);
  if (!std::isfinite(point.number)) {
    const TagSummary::Nan nan{point.wall_time, point.step, point.number};
    sums.first_nan = std::min(sums.first_nan.value_or(nan), nan);
  }
  if (detail_.buckets > 0) sums.outline.add(point.step, point.number, detail_.buckets);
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

void join_sub_runs(std::span<RunSummary> runs) {
  std::unordered_map<std::string, std::vector<Ending*>> families;  // By the name of the parent.
  for (RunSummary& run : runs) families[run_at(run.name, run.way_to_parent)].push_back(&run.ending);
  for (const auto& [parent, family] : families) {
    if (family.size() > 1) join_endings(family);
  }
}

std::vector<RunSummary> summarize(std::span<const Folder* const> runs, const Patterns& tags,
                                  const Listener& listener, const Detail& detail) {
  std::vector<RunSummary> summaries = in_parallel(runs.size(), [&](size_t run) {
    return Summarizer(tags, listener, detail).update(*runs[run]);
  });
  join_sub_runs(summaries);
  return summaries;
}

}  // namespace tfeventd::reading
