#include "reading/marks.h"

#include <protozero/pbf_writer.hpp>

#include "reading/event_file.h"
#include "record/end_mark.h"
#include "record/version_marks.h"
#include "summary/message.h"

namespace tfeventd::reading {

namespace schema = summary::schema;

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

    const summary::Message log(event.session_log);
    const int64_t status = log.integer(session::kStatus);
    if (status == session::kStart) kind = Kind::kPurge;
    if (status == session::kStop && log.bytes(session::kMessage).starts_with(record::kDeathMark)) {
      kind = Kind::kDeath;
      others_go_on = log.bytes(session::kMessage).ends_with(record::kOthersGoOn);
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
                           std::string_view way_to_parent) {
  std::string record;
  protozero::pbf_writer event(record);
  event.add_double(schema::event::kWallTime, wall_time);
  if (version) event.add_string(schema::event::kFileVersion, std::string(*version));
  std::string marks;
  protozero::pbf_writer fields(marks);
  fields.add_string(record::version::kWriter, std::string(record::version::kOurWriter));
  if (!way_to_parent.empty())
    fields.add_bytes(record::version::kParent, std::string(way_to_parent));
  event.add_message(record::version::kSourceMetadata, marks);
  return record;
}

}  // namespace tfeventd::reading
