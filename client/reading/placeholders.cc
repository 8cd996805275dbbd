#include "reading/placeholders.h"

#include "summary/decoders.h"

namespace tfeventd::reading {
namespace {

namespace schema = summary::schema;
using Role = RunPoint::Role;

bool is_blank(std::optional<double> number) {
  return number == 0 || number == -1;
}

std::vector<std::string> metrics_named_by(const summary::StoredValue& experiment) {
  try {
    return summary::decode_metric_tags(experiment.plugin_content());
  } catch (const summary::Malformed&) {
    return {};
  }
}

}  // namespace

void Placeholders::enter(Context& context) {
  context_ = &context;
  entry_ = context.count_;
  step_at_entry_ = context.step_;
}

void Placeholders::take_other() {
  ++context_->count_;
  context_->expected_.clear();
}

void Placeholders::take_hparams(const Reading& reading, const Tags& tags) {
  Context& context = *context_;
  if (context.count_ != context.end_ || reading.step != context.step_) {
    context.first_ = context.count_;
    context.has_session_end_ = false;
    context.expected_.clear();
  }
  context.end_ = ++context.count_;
  context.step_ = reading.step;
  if (reading.series->tag == schema::hparams::kEndTag) context.has_session_end_ = true;
  if (reading.series->tag != schema::hparams::kExperimentTag) return;
  for (std::string& tag : metrics_named_by(*reading.value)) {
    context.expected_.emplace(std::move(tag), false);
  }
  look_back(reading.step, tags);
}

void Placeholders::look_back(int64_t step, const Tags& tags) {
  Context& context = *context_;
  std::map<uint64_t, const Series*> candidates;
  for (const auto& entry : context.expected_) {
    const Series* series = tags.find(entry.first);
    if (series == nullptr || series->kind != Kind::kScalar || series->index >= held_.size())
      continue;
    const Held& held = held_[series->index];
    if (held.is_there && held.point.role == Role::kPoint && held.point.step == step) {
      candidates[held.number] = series;
    }
  }
  for (; candidates.contains(context.first_ - 1); --context.first_) {
    const Series& series = *candidates[context.first_ - 1];
    RunPoint& point = held_[series.index].point;
    if (point.has_number && is_blank(point.number)) {
      point.role = Role::kPlaceholder;
      context.expected_.erase(series.tag);
    } else if (held_[series.index].goes_on) {
      context.expected_.erase(series.tag);
    } else {
      point.role = Role::kStandIn;
      context.expected_[series.tag] = true;
    }
  }
  const bool may_go_further =
      context.first_ < entry_ || (context.first_ == entry_ && entry_ > 0 && step_at_entry_ == step);
  if (may_go_further && !context.expected_.empty()) throw TooLate();
}

// A metric has one placeholder, and its other neighbour is a result. That is the one before if the
// one after is blank, or if the records cannot be Lightning's, which always end their session.
bool Placeholders::follows_hparams(const Reading& reading, Held& previous) {
  Context& context = *context_;
  const auto expected = context.expected_.find(reading.series->tag);
  if (expected == context.expected_.end() || reading.step != context.step_ ||
      reading.series->kind != Kind::kScalar) {
    context.expected_.clear();
    return false;
  }
  const bool has_one_before = context.expected_.extract(expected).mapped();
  if (!has_one_before) return !previous.goes_on || is_blank(reading.number);
  if (context.has_session_end_ && !is_blank(reading.number)) {
    context.expected_.clear();
    return false;
  }
  if (!previous.is_there) throw TooLate();
  previous.point.role = Role::kPoint;
  return true;
}

}  // namespace tfeventd::reading
