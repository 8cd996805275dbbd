#pragma once

#include <optional>
#include <string>

#include "reading/folder.h"
#include "summary/stored_event.h"

namespace tfeventd::reading {

// What a version record says. See record/version_marks.h.
struct Version {
  Version() = default;
  explicit Version(const summary::StoredEvent& event);

  // That of a file's first record; all empty if that is no version record.
  static Version of(const ListedFile& file);

  std::optional<std::string> continues;
  std::string parent;
};

// The name of the run whose sub-run this says that it is, if it does.
std::optional<std::string> parent_of(const Folder& run);

}  // namespace tfeventd::reading
