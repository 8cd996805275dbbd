#include "reading/version.h"

#include "reading/event_file.h"
#include "record/version_marks.h"
#include "summary/message.h"

namespace tfeventd::reading {

Version::Version(const summary::StoredEvent& event) {
  const summary::Message marks(event.source_metadata.value_or(""));
  if (marks.has(record::version::kContinues)) continues = marks.string(record::version::kContinues);
  parent = marks.bytes(record::version::kParent);
}

Version Version::of(const ListedFile& file) {
  const std::string record = first_record(file).value_or("");
  try {
    summary::StoredEvent event;
    event.decode(record);
    return Version(event);
  } catch (const summary::Malformed&) {  // Whoever reads the file reports it.
    return {};
  }
}

std::optional<std::string> parent_of(const Folder& run) {
  for (const ListedFile& file : run.event_files) {
    const std::string way = Version::of(file).parent;
    if (way.empty()) continue;
    std::string name = (std::filesystem::path(run.name) / way).lexically_normal();
    if (name.ends_with('/')) name.pop_back();
    return name;
  }
  return std::nullopt;
}

}  // namespace tfeventd::reading
