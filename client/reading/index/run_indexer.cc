#include "reading/index/run_indexer.h"

#include <unordered_map>

#include "summary/message.h"
#include "text/quote.h"

namespace tfeventd::reading::indexing {
namespace {

namespace schema = summary::schema;
using summary::Message;
using Form = summary::StoredValue::Form;

IndexedTag tag_named(std::string_view name) {
  IndexedTag tag{as_text(name)};
  if (tag.name != name) tag.stored_name = name;
  return tag;
}

// The reader has parsed that much of a tensor's metadata.
std::string plugin_of(const summary::StoredValue& first) {
  if (first.form == Form::kSimple) return std::string(schema::plugin::kScalars);
  if (first.form == Form::kHistogram) return std::string(schema::plugin::kHistograms);
  if (first.form == Form::kImage) return std::string(schema::plugin::kImages);
  if (first.form == Form::kAudio) return std::string(schema::plugin::kAudio);
  if (first.form == Form::kGraph) return "graphs";
  const Message metadata(first.metadata.value_or(""));
  return as_text(metadata.message(schema::metadata::kPluginData).bytes(schema::plugin_data::kName));
}

IndexedTag tag_of(const Series& series, const summary::StoredValue* first) {
  IndexedTag tag = tag_named(series.tag);
  tag.facts.is_scalar = series.kind == Kind::kScalar;
  if (tag.facts.is_scalar) tag.plugin = schema::plugin::kScalars;
  if (first == nullptr) return tag;
  tag.plugin = plugin_of(*first);
  tag.metadata = first->metadata.value_or("");
  tag.facts.form = first->form;
  return tag;
}

size_t strings_in(std::string_view tensor) {
  try {
    return Message(tensor).all_bytes(schema::tensor::kStrings).size();
  } catch (const summary::Malformed&) {
    return 0;
  }
}

// Then a last record that is cut short is no damage.
bool may_go_on(const ListedFile& file) {
  namespace fs = std::filesystem;
  std::error_code unknown;
  const auto lately = fs::file_time_type::clock::now() - std::chrono::minutes(1);
  return fs::file_size(file.path, unknown) != file.bytes ||
         fs::last_write_time(file.path, unknown) > lately;
}

}  // namespace

RunIndexer::RunIndexer(std::filesystem::path folder, size_t detail,
                       std::function<void(uint64_t)> advance)
    : folder_(std::move(folder)),
      detail_(detail),
      listener_{[this](const Damage& damage) { note(damage); },
                [this](const std::string& warning) { warnings_.insert(warning); },
                std::move(advance)},
      reader_(folder_, all_tags_, listener_) {}

std::optional<IndexedRun> RunIndexer::read(const Stamps& stamps) {
  for (const Stamp& stamp : stamps) {
    const auto end = doubtful_ends_.find(stamp.name);
    if (end != doubtful_ends_.end() && end->second != stamp.bytes) return std::nullopt;
  }
  const auto revisions = reader_.read(
      files_of(folder_, stamps),
      {.point = [this](const Series& series, const RunPoint& point) { add(series, point); },
       .event = [this](uint32_t file) { take_event(file); }});
  if (!revisions) return std::nullopt;
  revise(*revisions);
  return result(stamps);
}

inline void RunIndexer::take_event(uint32_t file) {
  const EventReader& events = reader_.events();
  for (const Reading& reading : events.readings()) {
    const Series& series = *reading.series;
    // An event that was rejected may have added tags, which have no first value then.
    for (size_t next = digests_.size(); next <= series.index; ++next) {
      digests_.emplace_back(
          tag_of(events.tags()[next], next == series.index ? reading.value : nullptr), detail_);
    }
    if (series.kind != Kind::kScalar && reading.value->form == Form::kTensor) {
      digests_[series.index].note_length(strings_in(reading.value->tensor));
    }
  }
  if (!events.event().run_metadata.empty()) take_run_metadata(file);
}

// No rule hides these, so all are taken for the first job's.
void RunIndexer::take_run_metadata(uint32_t file) {
  const EventReader& events = reader_.events();
  const summary::StoredEvent& event = events.event();
  try {
    IndexedTag tag = tag_named(Message(event.run_metadata).bytes(schema::run_metadata::kTag));
    tag.plugin = "graph_tagged_run_metadata";
    tag.facts.is_run_metadata = true;
    RunPoint point{{.file = file, .offset = events.offset()}, event.step};
    point.wall_time = std::isnan(event.wall_time) ? 0 : event.wall_time;
    point.is_merged = true;
    run_metadata_.try_emplace(tag.name, tag, detail_).first->second.add(point);
  } catch (const summary::Malformed&) {
    events.reject("the record is no Event");
  }
}

inline void RunIndexer::add(const Series& series, const RunPoint& point) {
  if (!point.is_shown) return;
  if (series.kind == Kind::kScalar && !point.has_number) {
    return reader_.events().warn_of_no_number(series, point.step);
  }
  digests_[series.index].add(point);
}

void RunIndexer::revise(const std::vector<RunReader::Revision>& revisions) {
  Stale stale;
  for (const RunReader::Revision& revision : revisions) {
    digests_[revision.series->index].forget(revision.job);
    stale[revision.job].insert(revision.series->index);
  }
  add_again(stale);
  stale.clear();
  for (size_t index = 0; index < digests_.size(); ++index) {
    for (const uint32_t job : digests_[index].forget_if_too_coarse()) stale[job].insert(index);
  }
  add_again(stale);
}

void RunIndexer::add_again(const Stale& stale) {
  if (stale.empty()) return;
  std::vector<uint8_t> is_stale;  // By series, of the job that is being read.
  const auto begin_job = [&](uint32_t job) {
    const auto found = stale.find(job);
    if (found == stale.end()) return false;
    is_stale.assign(reader_.events().tags().size(), false);
    for (const size_t index : found->second) is_stale[index] = true;
    return true;
  };
  const auto visit = [&](uint32_t /*job*/, std::span<const RunPoint> points) {
    for (const RunPoint& point : points) {
      const Reading& reading = reader_.events().readings()[point.place.value];
      if (is_stale[reading.series->index] && reading.is_point()) add(*reading.series, point);
    }
  };
  const auto damage = [this](const Damage& found) { found.is_passing() ? note(found) : void(); };
  reader_.replay(visit, {.damage = damage, .advance = [this](uint64_t) { listener_.advance(0); }},
                 begin_job);
}

void RunIndexer::note(const Damage& damage) {
  using enum Damage::Kind;
  if (damage.kind == kTornTail && may_go_on(damage.file)) return;
  const std::filesystem::path& path = damage.file.path;
  if (damage.is_passing()) lacks_a_part_ = true;
  if (damage.kind == kCorrupt && damage.offset + damage.size == damage.file.bytes) {
    doubtful_ends_[path.filename()] = *damage.file.bytes;
  }
  std::error_code unknown;
  const bool is_gone = !std::filesystem::exists(path, unknown) && !unknown;
  if (is_gone || !damaged_files_.insert(path).second) return;
  warnings_.insert(damage.kind == kUnreadable
                       ? text::printable(damage.cause)
                       : text::quote(path.native()) +
                             ": skipped what is damaged, first at offset " +
                             std::to_string(damage.offset) + ": " +
                             std::string(damage.kind == kTornTail ? "the last record is cut short"
                                                                  : damage.cause));
}

IndexedRun RunIndexer::result(const Stamps& stamps) {
  IndexedRun run{.stamps = stamps,
                 .ending = reader_.ending(),
                 .way_to_parent = reader_.way_to_parent(),
                 .warnings = {warnings_.begin(), warnings_.end()},
                 .folder = folder_,
                 .lacks_a_part = lacks_a_part_};
  std::vector<uint32_t> positions;
  for (const Job& job : reader_.jobs()) {
    positions.push_back(job.position);
    for (const double time : {job.opened, job.points.is_known() ? job.points.start : 0}) {
      if (time != 0 && (run.start_time == 0 || time < run.start_time)) run.start_time = time;
    }
  }
  std::unordered_map<std::string_view, uint32_t> stamp_named;
  for (uint32_t at = 0; at < stamps.size(); ++at) {
    if (stamps[at].bytes > 0) stamp_named[stamps[at].name] = at;
  }
  std::vector<uint32_t> files(stamp_named.size());  // The reader numbers those that are not empty.
  for (uint32_t file = 0; file < files.size(); ++file) {
    files[file] = stamp_named.at(reader_.file({.file = file}).path.filename().native());
  }

  // In an order that does not depend on when the files were read, so that two boards agree.
  std::map<std::string, TagDigest*> by_name;
  for (size_t index = 0; index < digests_.size(); ++index) {
    by_name.emplace(as_text(reader_.events().tags()[index].tag), &digests_[index]);
  }
  for (auto& [name, digest] : run_metadata_) by_name.emplace(name, &digest);
  run.tags.reserve(by_name.size());
  for (const auto& [name, digest] : by_name) digest->add_to(run, positions, files);
  return run;
}

}  // namespace tfeventd::reading::indexing
