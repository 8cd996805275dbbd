#include "cli/tag_filter.h"

#include <fnmatch.h>

#include <algorithm>

namespace tfeventd::cli {
namespace {

// A tag such as "time [s]" is no pattern for itself, but a user who types it means it.
bool matches(const std::string& pattern, const std::string& tag) {
  return pattern == tag || ::fnmatch(pattern.c_str(), tag.c_str(), 0) == 0;
}

bool is_point(const pb::Summary::Value& value) {
  return value.value_case() != pb::Summary::Value::VALUE_NOT_SET;
}

}  // namespace

void TagFilter::count(const pb::Event& event) {
  for (const pb::Summary::Value& value : event.summary().value()) {
    if (is_point(value)) ++tag_of(value).points;
  }
}

TagFilter::Result TagFilter::apply(pb::Event& event) {
  if (event.has_tagged_run_metadata() && tag_named(event.tagged_run_metadata().tag()).dropped) {
    return Result::kEmpty;
  }
  if (!event.has_summary()) return Result::kUnchanged;
  auto& values = *event.mutable_summary()->mutable_value();
  int kept = 0;
  for (int i = 0; i < values.size(); ++i) {
    if (keeps(values[i])) values.SwapElements(kept++, i);
  }
  if (kept == values.size()) return Result::kUnchanged;
  values.DeleteSubrange(kept, values.size() - kept);
  return kept == 0 ? Result::kEmpty : Result::kChanged;
}

bool TagFilter::has_match(const std::string& pattern) const {
  return std::ranges::any_of(tags_, [&](const auto& tag) { return matches(pattern, tag.first); });
}

TagFilter::Tag& TagFilter::tag_named(const std::string& name) {
  const auto [entry, added] = tags_.try_emplace(name);
  if (added) {
    entry->second.dropped = std::ranges::any_of(
        dropped_, [&](const std::string& pattern) { return matches(pattern, name); });
  }
  return entry->second;
}

TagFilter::Tag& TagFilter::tag_of(const pb::Summary::Value& value) {
  return tag_named(value.tag().empty() ? value.node_name() : value.tag());
}

bool TagFilter::keeps(const pb::Summary::Value& value) {
  Tag& tag = tag_of(value);
  if (tag.dropped) return false;
  if (!is_point(value) || max_points_ == 0 || tag.points <= max_points_) return true;
  // Point k of the result is point k * (points - 1) / (max_points - 1), rounded up.
  const bool due =
      __uint128_t{tag.seen++} * (max_points_ - 1) >= __uint128_t{tag.kept} * (tag.points - 1);
  if (due) ++tag.kept;
  return due;
}

}  // namespace tfeventd::cli
