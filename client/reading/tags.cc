#include "reading/tags.h"

#include "summary/message.h"

namespace tfeventd::reading {
namespace {

namespace schema = summary::schema;
using summary::Message;
using summary::StoredValue;
using Form = StoredValue::Form;

std::optional<Kind> kind_of_plugin(std::string_view name) {
  namespace plugin = schema::plugin;
  if (name.empty()) return std::nullopt;
  if (name == plugin::kScalars) return Kind::kScalar;
  if (name == plugin::kHistograms) return Kind::kHistogram;
  if (name == plugin::kImages) return Kind::kImage;
  if (name == plugin::kAudio) return Kind::kAudio;
  if (name == plugin::kText) return Kind::kText;
  if (name == plugin::kPrCurves) return Kind::kPrCurve;
  if (name == plugin::kMesh) return Kind::kMesh;
  if (name == plugin::kHParams) return Kind::kHParams;
  if (name == plugin::kCustomScalars) return Kind::kLayout;
  return Kind::kTensor;
}

// PyTorch stores a text under its tag and this.
bool is_chosen_text(std::string_view tag, const Patterns& tags) {
  constexpr std::string_view kSuffix = "/text_summary";
  return tag.ends_with(kSuffix) && tags.match(std::string(tag, 0, tag.size() - kSuffix.size()));
}

}  // namespace

std::optional<Kind> kind_of(const StoredValue& value) {
  if (value.form == Form::kSimple) return Kind::kScalar;
  if (value.form == Form::kHistogram) return Kind::kHistogram;
  if (value.form == Form::kImage) return Kind::kImage;
  if (value.form == Form::kAudio) return Kind::kAudio;
  if (value.form == Form::kGraph) return Kind::kGraph;
  const Message metadata(value.metadata.value_or(""));
  return kind_of_plugin(
      metadata.message(schema::metadata::kPluginData).bytes(schema::plugin_data::kName));
}

const Series* Tags::find(std::string_view tag) const {
  const auto known = by_name_.find(tag);
  return known == by_name_.end() ? nullptr : known->second;
}

Tags::Tag& Tags::look_up(const StoredValue& value) {
  const auto known = by_name_.find(value.tag);
  Tag& tag = known == by_name_.end() ? add(value) : *known->second;
  if (latest_ != nullptr) latest_->follower = &tag;
  return tag;
}

Tags::Tag& Tags::add(const StoredValue& value) {
  Series series{std::string(value.tag), kind_of(value).value_or(Kind::kTensor), all_.size()};
  if (series.kind == Kind::kScalar && value.form != Form::kSimple && !value.declares_scalars()) {
    series.kind = Kind::kTensor;
  }
  series.is_chosen = series.kind == Kind::kHParams || chosen_.match(series.tag) ||
                     (series.kind == Kind::kText && is_chosen_text(series.tag, chosen_));
  Tag& tag = all_.emplace_back(Tag{std::move(series)});
  by_name_.emplace(tag.tag, &tag);
  return tag;
}

}  // namespace tfeventd::reading
