#pragma once

#include <tfeventd/reader.h>

#include <deque>
#include <map>
#include <optional>
#include <unordered_map>

#include "reading/event_file.h"
#include "reading/patterns.h"
#include "reading/resumes.h"
#include "summary/stored_event.h"

namespace tfeventd::reading {

// One tag of a run.
struct Series {
  std::string tag;
  Kind kind = Kind::kOther;  // As in TensorBoard, the tag's first value decides.
  size_t index = 0;          // Counts the run's tags from 0, in order of first appearance.
  bool is_chosen = false;
  uint64_t points = 0;  // Stored ones, whether or not it is chosen.
};

// One value of a chosen tag.
struct Reading {
  const Series* series = nullptr;
  const summary::StoredValue* value = nullptr;
  int64_t step = 0;
  double wall_time = 0;
  std::optional<double> number;  // If the tag is a scalar's, and the value is one real number.

  // Unlike a value that only brings its tag's metadata.
  bool is_point() const { return value->form != summary::StoredValue::Form::kNone; }
};

// What a value says of its own kind, if anything. Throws Malformed.
std::optional<Kind> kind_of(const summary::StoredValue& value);

// Goes through the values of one run in the order of its files. Memory follows the numbers of tags
// and files, and the largest event. For one thread at a time.
class RunReader {
 public:
  // `tags` and `listener` must outlive it. Hyperparameters are always chosen.
  RunReader(Folder folder, const Patterns& tags, const Listener& listener)
      : folder_(std::move(folder)), tags_(tags), listener_(&listener) {}
  RunReader(RunReader&&) = delete;

  // Null at the end. Valid until the next call.
  const Reading* next();

  // Gives what `collect(*this)` makes of the values that no resumed job has abandoned. It may be
  // called twice, and only the first time is anything reported.
  auto collect_surviving(const auto& collect) {
    if (auto result = collect(*this); !rewind_if_resumed()) return result;
    return collect(*this);
  }

  // After the end: next() goes on with what a new listing of the run has gained. False if a file is
  // gone or has shrunk, so that what was read no longer holds.
  bool follow(Folder folder, const Listener& listener);

  // Warns about the latest reading, once for each tag.
  void warn_once(const std::string& problem, const std::string& detail = "");

  // Reports the event of the latest reading.
  void reject_as_too_large() const { file_->reject_as_too_large(); }

  const Folder& folder() const { return folder_; }

  // These are about all that was read so far, chosen or not.
  bool has_died() const { return has_died_; }
  std::optional<double> last_time() const { return last_time_; }
  bool has_only_single_points() const;
  std::optional<std::string> only_tag() const {
    return all_tags_.size() == 1 ? std::optional(all_tags_[0].tag) : std::nullopt;
  }

 private:
  struct Tag : Series {
    Resumes::Tag resumes;
    Tag* follower = nullptr;  // The tag that came after it last time, and usually does.
    bool has_warned = false;
  };

  bool rewind_if_resumed();
  std::optional<std::string_view> next_record();
  void take_event(std::string_view bytes);
  void take_event_without_values();
  Tag& tag_of(const summary::StoredValue& value);
  Tag& look_up(const summary::StoredValue& value);

  Folder folder_;
  const Patterns& tags_;
  const Listener* listener_;

  size_t next_file_ = 0;
  std::optional<EventFile> file_;
  std::map<std::filesystem::path, uint64_t> done_;  // How far each file has been read.

  std::deque<Tag> all_tags_;
  std::unordered_map<std::string_view, Tag*> by_name_;
  Tag* latest_tag_ = nullptr;

  summary::StoredEvent event_;
  std::vector<Reading> readings_;  // Of `event_`.
  size_t next_reading_ = 0;

  Resumes resumes_;
  uint64_t place_ = 0;
  bool is_first_pass_ = true;
  bool has_died_ = false;
  std::optional<double> last_time_;
};

// Whether `reading` is a number of the Scalars dashboard. Warns of a scalar's value that is none.
inline bool take_scalar(RunReader& reader, const Reading& reading) {
  if (!reading.number && reading.series->kind == Kind::kScalar && reading.is_point()) {
    reader.warn_once("are not one number");
  }
  return reading.number.has_value();
}

}  // namespace tfeventd::reading
