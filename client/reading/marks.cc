#include "reading/marks.h"

#include <protozero/pbf_writer.hpp>

#include "reading/event_file.h"
#include "record/end_mark.h"
#include "record/version_marks.h"
#include "summary/message.h"

namespace tfeventd::reading {

namespace schema = summary::schema;

namespace {

// A flag of our own in a SessionLog, which TensorBoard skips. This is a stored format.
constexpr schema::Field kSetAside = 1000;

RunState state_of(const record::EndMark& end) {
  using enum record::EndMark::State;
  if (end.state == kFinished) return RunState::kFinished;
  return end.state == kFailed ? RunState::kFailed : RunState::kKilled;
}

}  // namespace

// An inner message that is malformed says nothing.
Mark::Mark(const summary::StoredEvent& event) {
  namespace session = schema::session_log;
  if (!event.values.empty()) return;
  try {
    if (event.file_version || event.source_metadata) kind = Kind::kVersion;
    const summary::Message marks(event.source_metadata.value_or(""));
    if (marks.has(record::version::kContinues))
      continues = marks.bytes(record::version::kContinues);
    is_rejoined = marks.integer(record::version::kRejoined) != 0;
    if (is_rejoined) kind = Kind::kNone;
    way_to_parent = marks.bytes(record::version::kParent);
    marks_end = marks.integer(record::version::kMarksEnd) != 0;

    const summary::Message log(event.session_log);
    const int64_t status = log.integer(session::kStatus);
    if (status == session::kStart) kind = Kind::kPurge;
    if (status != session::kStop) return;
    if (const auto end = record::EndMark::from(log.bytes(session::kMessage))) {
      kind = Kind::kEnd;
      state = state_of(*end);
      cause = end->cause.substr(0, record::kLongestCause);
      others_go_on = end->others_go_on;
      is_set_aside = log.integer(kSetAside) != 0;
    }
  } catch (const summary::Malformed&) {  // NOLINT(bugprone-empty-catch)
  }
}

std::optional<Mark> Mark::of(const ListedFile& file) {
  const std::optional<std::string> record = first_record(file);
  if (!record) return std::nullopt;
  try {
    summary::StoredEvent event;
    event.decode(*record);
    return Mark(event);
  } catch (const summary::Malformed&) {  // Whoever reads the file reports it.
    return Mark();
  }
}

std::string way_to_parent(const Folder& run) {
  for (const ListedFile& file : run.event_files) {
    if (std::string way = Mark::of(file).value_or(Mark()).way_to_parent; !way.empty()) return way;
  }
  return "";
}

std::string run_at(const std::string& name, const std::string& way) {
  std::string found = (std::filesystem::path(name) / way).lexically_normal();
  if (found.ends_with('/')) found.pop_back();
  return found;
}

std::string version_record(double wall_time, std::optional<std::string_view> version,
                           std::string_view way_to_parent, bool marks_end) {
  std::string record;
  protozero::pbf_writer event(record);
  event.add_double(schema::event::kWallTime, wall_time);
  if (version) event.add_string(schema::event::kFileVersion, std::string(*version));
  std::string marks;
  protozero::pbf_writer fields(marks);
  fields.add_string(record::version::kWriter, std::string(record::version::kOurWriter));
  if (!way_to_parent.empty())
    fields.add_bytes(record::version::kParent, std::string(way_to_parent));
  if (marks_end) fields.add_bool(record::version::kMarksEnd, true);
  event.add_message(record::version::kSourceMetadata, marks);
  return record;
}

std::string set_aside(const summary::StoredEvent& end) {
  std::string log(end.session_log);
  if (!Mark(end).is_set_aside) protozero::pbf_writer(log).add_bool(kSetAside, true);
  std::string record;
  protozero::pbf_writer event(record);
  event.add_double(schema::event::kWallTime, end.wall_time);
  event.add_message(schema::event::kSessionLog, log);
  return record;
}

}  // namespace tfeventd::reading
