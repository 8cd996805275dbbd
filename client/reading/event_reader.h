#pragma once

#include <optional>
#include <span>
#include <unordered_set>

#include "reading/event_file.h"
#include "reading/tags.h"

namespace tfeventd::reading {

// One value of an event.
struct Reading {
  const Series* series = nullptr;
  const summary::StoredValue* value = nullptr;
  int64_t step = 0;
  double wall_time = 0;
  // If the tag is a scalar's, and the value is one real number. Only chosen tensors are decoded.
  std::optional<double> number;

  // Unlike a value that only brings its tag's metadata.
  bool is_point() const { return value->form != summary::StoredValue::Form::kNone; }
};

// Why a record is to be left out, if it is.
using Check = std::function<std::optional<std::string>(std::string_view record)>;

// Decodes the events of a run's files as they are stored, and reports the records that are none.
// Memory follows the number of tags and the largest event. For one thread at a time.
class EventReader {
 public:
  // `tags` and `listener` must outlive it.
  EventReader(std::string run, const Patterns& tags, const Listener& listener, Check check = {})
      : run_(std::move(run)), listener_(listener), check_(std::move(check)), tags_(tags) {}
  EventReader(EventReader&&) = delete;

  // Goes on in `file` from `start`. With `instead`, that is told of damage and progress.
  void open(ListedFile file, uint64_t start = 0, const Listener* instead = nullptr);

  // Moves to the open file's next event. At the end it closes the file, and returns false.
  bool next();

  // Of the latest event, and valid until the next.
  std::string_view record() const { return record_; }
  uint64_t offset() const { return file_->offset(); }
  const summary::StoredEvent& event() const { return event_; }
  std::span<const Reading> readings() const { return readings_; }
  void reject(std::string_view cause) const { file_->reject(Damage::Kind::kNoEvent, cause); }
  void reject_as_too_large() const { file_->reject_as_too_large(); }

  // After a file's end: where to go on once it has grown.
  uint64_t done() const { return done_; }

  const Tags& tags() const { return tags_; }

  // Warns of a value that is skipped, once for each tag.
  void warn_once(const Series& series, int64_t step, const std::string& problem,
                 const std::string& detail = "");
  void warn_of_no_number(const Series& series, int64_t step) {
    warn_once(series, step, "are not one number");
  }

 private:
  bool decode();

  const std::string run_;
  const Listener& listener_;
  const Check check_;
  Tags tags_;
  std::unordered_set<size_t> has_warned_;

  ListedFile listed_;
  std::unique_ptr<EventFile> file_;
  uint64_t done_ = 0;
  std::string_view record_;
  summary::StoredEvent event_;
  std::vector<Reading> readings_;
};

// Gives every stored value of a run's chosen tags, in the order of its files.
class ValueReader : public EventReader {
 public:
  // All must outlive it.
  ValueReader(const Folder& run, const Patterns& tags, const Listener& listener)
      : EventReader(run.name, tags, listener), files_(run.event_files) {}

  // Null at the end. Valid until the next call.
  const Reading* next_value();

 private:
  std::span<const ListedFile> files_;  // Still to be opened.
  std::span<const Reading> rest_;
};

}  // namespace tfeventd::reading
