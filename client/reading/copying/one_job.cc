#include "reading/copying/one_job.h"

#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

#include "reading/marks.h"

namespace tfeventd::reading {
namespace {

namespace schema = summary::schema;
using protozero::pbf_writer;
using summary::StoredValue;

// Under any other, TensorBoard's old loaders purge whenever a step is lower than the one before.
constexpr std::string_view kVersion = "brain.Event:2";

std::string metadata_of_scalars() {
  std::string metadata;
  pbf_writer fields(metadata);
  pbf_writer(fields, schema::metadata::kPluginData)
      .add_string(schema::plugin_data::kName, std::string(schema::plugin::kScalars));
  return metadata;
}

std::string with_summary(std::string_view event, const std::string& summary) {
  std::string changed;
  protozero::pbf_reader fields(event.data(), event.size());
  for (const char* start = event.data(); fields.next(); start = fields.data().data()) {
    const bool stays = fields.tag() != schema::event::kSummary;
    fields.skip();
    if (stays) changed.append(start, fields.data().data());
  }
  pbf_writer(changed).add_message(schema::event::kSummary, summary);
  return changed;
}

std::string event_at(double wall_time) {
  std::string event;
  pbf_writer(event).add_double(schema::event::kWallTime, wall_time);
  return event;
}

}  // namespace

std::string event_of(double wall_time, int64_t step, std::string_view value) {
  std::string event = event_at(wall_time);
  pbf_writer fields(event);
  if (step != 0) fields.add_int64(schema::event::kStep, step);
  pbf_writer(fields, schema::event::kSummary)
      .add_message(schema::values::kValue, value.data(), value.size());
  return event;
}

void OneJob::study(const EventReader& events) {
  const summary::StoredEvent& event = events.event();
  const Mark mark(event);
  if (!version_) {
    const bool is_running = ending_.stored == RunState::kRunning;
    const bool end_is_marked = ending_.has_died() || ending_.stored == RunState::kFinished;
    const bool serves = event.file_version == kVersion && !mark.continues &&
                        mark.way_to_parent == way_to_parent_ &&
                        (end_is_marked || mark.marks_end == is_running);
    version_ = serves ? std::string(events.record())
                      : version_record(event.wall_time, kVersion, way_to_parent_, is_running);
  }
  if (mark.kind == Mark::Kind::kEnd) {
    const bool decides = !end_ && !mark.is_set_aside && mark.state == ending_.stored &&
                         mark.cause == ending_.cause &&
                         (ending_.time == 0 || event.wall_time == ending_.time);
    if (decides) end_ = events.record();
    if (!decides) other_ends_.push_back(set_aside(event));
  }
  tags_.resize(events.tags().size());
  for (const Reading& reading : events.readings()) {
    Tag& tag = tags_[reading.series->index];
    if (std::exchange(tag.is_known, true)) continue;
    tag.metadata = reading.value->metadata.value_or("");
    if (tag.metadata.empty() && reading.series->kind == Kind::kScalar) {
      tag.metadata = metadata_of_scalars();
    }
  }
}

void OneJob::begin() {
  if (version_) write_(*version_);
  for (const std::string& end : other_ends_) write_(end);
}

void OneJob::add_mark(const summary::StoredEvent& event, std::string_view record) {
  const Mark::Kind kind = Mark(event).kind;
  if (kind != Mark::Kind::kNone && (kind != Mark::Kind::kPurge || has_met_values_)) return;
  write_(record);
  previous_.reset();
}

void OneJob::add_values(const summary::StoredEvent& event, std::string_view record,
                        std::span<const Kept> values) {
  has_met_values_ = true;
  if (values.empty()) return;
  keep_apart(event, values.front(), values.back());
  bool is_changed = values.size() != event.values.size();
  std::vector<std::string> additions;
  for (const Kept& kept : values) {
    is_changed = !additions.emplace_back(additions_to(kept)).empty() || is_changed;
  }
  if (!is_changed) return write_(record);
  std::string summary;
  for (size_t i = 0; i < values.size(); ++i) {
    if (values[i].value->form == StoredValue::Form::kGraph) continue;
    pbf_writer(summary).add_bytes_vectored(schema::values::kValue, values[i].value->serialized,
                                           additions[i]);
  }
  write_(with_summary(record, summary));
}

std::string OneJob::additions_to(const Kept& kept) {
  std::string fields;
  Tag& tag = tags_[kept.series->index];
  const StoredValue& value = *kept.value;
  const bool tells_its_kind = value.form != StoredValue::Form::kTensor || value.metadata;
  if (!std::exchange(tag.was_written, true) && !tells_its_kind && !tag.metadata.empty()) {
    pbf_writer(fields).add_message(schema::value::kMetadata, tag.metadata);
  }
  if (kept.is_superseded && !value.is_superseded) {
    pbf_writer(fields).add_bool(schema::value::kSuperseded, true);
  }
  return fields;
}

// Once its neighbours are left out, a result may adjoin the hyperparameters as a placeholder does.
// An empty event then goes between them.
void OneJob::keep_apart(const summary::StoredEvent& event, const Kept& first, const Kept& last) {
  const auto side = [&](const Kept& kept) -> std::optional<std::pair<bool, int64_t>> {
    const Kind kind = kept.series->kind;
    if (kind != Kind::kHParams && kind != Kind::kScalar) return std::nullopt;
    return std::pair(kind == Kind::kScalar && kept.role == RunPoint::Role::kPoint, event.step);
  };
  const auto next = side(first);
  if (previous_ && next && previous_->second == next->second && previous_->first != next->first) {
    write_(event_at(event.wall_time));
  }
  previous_ = side(last);
}

void OneJob::finish() {
  if (end_) write_(*end_);
}

}  // namespace tfeventd::reading
