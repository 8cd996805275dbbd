#pragma once

#include <tfeventd/reader.h>

#include <optional>
#include <string>

#include "reading/folder.h"
#include "summary/stored_event.h"

namespace tfeventd::reading {

// What an event without values says of its job. See version_marks.h and end_mark.h in record/.
struct Mark {
  enum class Kind { kNone, kVersion, kPurge, kEnd };

  Mark() = default;
  explicit Mark(const summary::StoredEvent& event);

  // That of a file's first record; see first_record().
  static std::optional<Mark> of(const ListedFile& file);

  Kind kind = Kind::kNone;
  bool is_rejoined = false;
  // Of an end.
  RunState state = RunState::kUnknown;
  std::string cause;
  bool others_go_on = false;
  bool is_set_aside = false;  // A thinned copy keeps it, but it is not what ended the run.
  // Of a version record.
  std::optional<std::string> continues;
  std::string way_to_parent;
  bool marks_end = false;
};

// What the first record of one of its files says; empty if it is no sub-run.
std::string way_to_parent(const Folder& run);

// The name of the run to which `way` leads from the run `name`.
std::string run_at(const std::string& name, const std::string& way);

// One that begins a job. Without a `version` it leaves the file's as it is, which tells TensorBoard
// when to purge.
std::string version_record(double wall_time, std::optional<std::string_view> version,
                           std::string_view way_to_parent, bool marks_end);

// The record of an end's mark, so changed that it decides nothing.
std::string set_aside(const summary::StoredEvent& end);

}  // namespace tfeventd::reading
