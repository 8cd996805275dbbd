#include "reading/run_summary.h"

#include <algorithm>
#include <unordered_set>

#include "reading/in_parallel.h"
#include "summary/decoders.h"

namespace tfeventd::reading {

std::vector<float> TagSummary::recent_numbers() const {
  std::vector<float> numbers;
  for (uint64_t n = points - std::min<uint64_t>(points, kRecent); n < points; ++n) {
    numbers.push_back(recent[n % kRecent]);
  }
  return numbers;
}

void RunSummary::add_rest(RunReader& reader) {
  while (const Reading* reading = reader.next()) {
    const Series& series = *reading->series;
    if (series.kind == Kind::kHParams) {
      add_hparams(reader, *reading);
      continue;
    }
    if (series.kind == Kind::kScalar ? !take_scalar(reader, *reading) : !reading->is_point())
      continue;
    if (series.index >= by_series_.size()) by_series_.resize(series.index + 1);
    if (by_series_[series.index] == 0) {
      tags.push_back({series.tag, series.kind});
      by_series_[series.index] = tags.size();
    }
    TagSummary& tag = tags[by_series_[series.index] - 1];
    tag.step = reading->step;
    tag.wall_time = reading->wall_time;
    tag.last = reading->number.value_or(0);
    if (tag.last < tag.min || std::isnan(tag.min)) tag.min = tag.last;
    if (tag.last > tag.max || std::isnan(tag.max)) tag.max = tag.last;
    tag.recent[tag.points++ % TagSummary::kRecent] = static_cast<float>(tag.last);
  }
  name = reader.folder().name;
  bytes = reader.folder().event_bytes();
  last_time = reader.last_time();
  has_died = reader.has_died();
  has_only_single_points = reader.has_only_single_points();
  only_tag = reader.only_tag();
}

void RunSummary::add_hparams(RunReader& reader, const Reading& reading) {
  namespace schema = summary::schema;
  has_session_end = has_session_end || reading.series->tag == schema::hparams::kEndTag;
  if (reading.series->tag != schema::hparams::kStartTag) return;
  try {
    const summary::Message metadata(reading.value->metadata.value_or(""));
    std::unordered_set<std::string> known;
    for (const HParam& hparam : hparams) known.insert(hparam.name);
    for (HParam& hparam : summary::decode_hparams(metadata.message(schema::metadata::kPluginData)
                                                      .message(schema::plugin_data::kContent))) {
      if (known.insert(hparam.name).second) hparams.push_back(std::move(hparam));
    }
    // They are stored as a map, in an order that differs from run to run.
    std::ranges::sort(hparams, {}, &HParam::name);
    has_session = true;
  } catch (const summary::Malformed& error) {
    reader.warn_once("cannot be read", error.what());
  }
}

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

RunSummary summarize(RunReader& reader) {
  return reader.collect_surviving([](RunReader& pass) {
    RunSummary summary;
    summary.add_rest(pass);
    return summary;
  });
}

std::vector<RunSummary> summarize(std::span<const Folder* const> runs, const Patterns& tags,
                                  const Listener& listener) {
  return in_parallel(runs.size(), [&](size_t run) {
    RunReader reader(*runs[run], tags, listener);
    return summarize(reader);
  });
}

}  // namespace tfeventd::reading
