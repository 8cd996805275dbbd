#pragma once

#include <tfeventd/reader.h>

#include <deque>
#include <optional>
#include <unordered_map>

#include "reading/patterns.h"
#include "summary/stored_event.h"

namespace tfeventd::reading {

// One tag of a run.
struct Series {
  std::string tag;
  Kind kind = Kind::kOther;  // As in TensorBoard, the tag's first value decides.
  size_t index = 0;          // Counts the run's tags from 0, in order of first appearance.
  bool is_chosen = false;    // Hyperparameters always are.
};

// What a value says of its own kind, if anything. Throws Malformed.
std::optional<Kind> kind_of(const summary::StoredValue& value);

// The tags of one run. For one thread at a time.
class Tags {
 public:
  // `chosen` must outlive it.
  explicit Tags(const Patterns& chosen) : chosen_(chosen) {}

  // Throws Malformed.
  const Series& of(const summary::StoredValue& value) {
    Tag* tag = latest_ != nullptr ? latest_->follower : nullptr;
    if (tag == nullptr || tag->tag != value.tag) tag = &look_up(value);
    return *(latest_ = tag);
  }

  const Series* find(std::string_view tag) const;
  const Series& operator[](size_t index) const { return all_[index]; }
  size_t size() const { return all_.size(); }

 private:
  struct Tag : Series {
    Tag* follower = nullptr;  // The tag that came after it last time, and usually does.
  };

  Tag& look_up(const summary::StoredValue& value);
  Tag& add(const summary::StoredValue& value);

  const Patterns& chosen_;
  std::deque<Tag> all_;
  std::unordered_map<std::string_view, Tag*> by_name_;
  Tag* latest_ = nullptr;
};

}  // namespace tfeventd::reading
