// Hyperparameters, which are all metadata: each of three fixed tags carries an HParamsPluginData.
#include <cmath>
#include <unordered_set>

#include "summary/builder.h"
#include "summary/decoders.h"
#include "summary/refusal.h"
#include "text/quote.h"

namespace tfeventd {

using namespace summary;
using protozero::pbf_writer;

namespace {

using namespace schema::hparams;

constexpr schema::Field kExperiment = 2, kStart = 3, kEnd = 4;  // HParamsPluginData
constexpr schema::Field kEntry = 1, kKey = 1, kValue = 2;       // SessionStartInfo's map
constexpr schema::Field kStatus = 1;                            // SessionEndInfo
constexpr schema::Field kHParamInfo = 4, kMetricInfo = 5;       // Experiment
constexpr schema::Field kName = 1, kType = 4, kDomain = 5;      // HParamInfo and MetricInfo
constexpr schema::Field kGroup = 1, kMetricTag = 2;             // MetricName
constexpr schema::Field kNumber = 2, kString = 3, kBool = 4;    // google.protobuf.Value
constexpr schema::Field kListed = 1;                            // google.protobuf.ListValue

enum Status { kSuccess = 1, kFailure = 2 };
enum DataType { kUnsetType = 0, kStringType = 1, kBoolType = 2, kNumberType = 3 };

DataType type_of(const HParamValue& value) {
  if (std::holds_alternative<double>(value.held)) return kNumberType;
  if (std::holds_alternative<bool>(value.held)) return kBoolType;
  return std::holds_alternative<std::string>(value.held) ? kStringType : kUnsetType;
}

std::string encode(const HParamValue& value) {
  std::string bytes;
  pbf_writer out(bytes);
  if (const auto* number = std::get_if<double>(&value.held)) out.add_double(kNumber, *number);
  if (const auto* truth = std::get_if<bool>(&value.held)) out.add_bool(kBool, *truth);
  if (const auto* text = std::get_if<std::string>(&value.held)) {
    out.add_string(kString, as_utf8(*text));
  }
  return bytes;
}

HParamValue decode_value(const Message& value) {
  if (value.has(kNumber)) return value.float64(kNumber);
  if (value.has(kString)) return value.string(kString);
  if (value.has(kBool)) return value.integer(kBool) != 0;
  return {};
}

void check(std::string_view tag, const std::vector<HParam>& hparams) {
  std::unordered_set<std::string_view> names;
  for (const HParam& hparam : hparams) {
    check_utf8(tag, "a hyperparameter's name", hparam.name);
    if (!names.insert(hparam.name).second) {
      refuse(tag, "expected each hyperparameter once, got " + text::quote(hparam.name) + " again");
    }
  }
}

void write_info(pbf_writer& experiment, const HParam& hparam) {
  DataType type = type_of(hparam.value);
  std::string domain;
  for (const HParamValue& choice : hparam.domain) {
    if (type == kUnsetType) type = type_of(choice);
    if (type_of(choice) != type || type == kUnsetType) {
      refuse(kExperimentTag,
             "expected the domain of " + text::quote(hparam.name) + " to have its value's type",
             Error::Code::kWrongType);
    }
    pbf_writer(domain).add_message(kListed, encode(choice));
  }
  pbf_writer info(experiment, kHParamInfo);
  info.add_string(kName, hparam.name);
  if (type != kUnsetType) info.add_enum(kType, type);
  if (!domain.empty()) info.add_message(kDomain, domain);
}

Summary summary_of(std::string_view tag, schema::Field field, const std::string& data,
                   const std::vector<HParam>& shown = {}) {
  std::string content;
  pbf_writer(content).add_message(field, data);
  SummaryBuilder builder(tag);
  builder.add(tag, [](pbf_writer&) {}, {schema::plugin::kHParams, content});
  for (const HParam& hparam : shown) {
    const auto* number = std::get_if<double>(&hparam.value.held);
    if (number == nullptr || std::isfinite(*number)) continue;
    builder.warn(
        tag, hparam.name,
        text::quote(hparam.name) + " is not finite, so TensorBoard hides it: log it as text");
  }
  return builder.finish();
}

}  // namespace

Summary Summary::hparams(const std::vector<HParam>& hparams) {
  check(kStartTag, hparams);
  std::string start;
  pbf_writer out(start);
  for (const HParam& hparam : hparams) {
    if (type_of(hparam.value) == kUnsetType) continue;
    pbf_writer entry(out, kEntry);
    entry.add_string(kKey, hparam.name);
    entry.add_message(kValue, encode(hparam.value));
  }
  return summary_of(kStartTag, kStart, start, hparams);
}

Summary Summary::hparams_experiment(const std::vector<HParam>& hparams,
                                    const std::vector<std::string>& metric_tags) {
  check(kExperimentTag, hparams);
  std::string experiment;
  pbf_writer out(experiment);
  for (const HParam& hparam : hparams) write_info(out, hparam);
  for (const std::string& metric : metric_tags) {
    pbf_writer info(out, kMetricInfo);
    pbf_writer name(info, kName);
    add_text(name, kMetricTag, metric, kExperimentTag, "a metric's tag");
  }
  return summary_of(kExperimentTag, kExperiment, experiment);
}

Summary Summary::hparams_end(bool success) {
  std::string end;
  pbf_writer(end).add_enum(kStatus, success ? kSuccess : kFailure);
  return summary_of(kEndTag, kEnd, end);
}

std::vector<HParam> summary::decode_hparams(const Message& plugin_data) {
  std::vector<HParam> hparams;
  for (const Message& entry : plugin_data.message(kStart).messages(kEntry)) {
    hparams.push_back({entry.string(kKey), decode_value(entry.message(kValue))});
  }
  for (const Message& info : plugin_data.message(kExperiment).messages(kHParamInfo)) {
    hparams.push_back({info.string(kName)});
    for (const Message& choice : info.message(kDomain).messages(kListed)) {
      hparams.back().domain.push_back(decode_value(choice));
    }
  }
  return hparams;
}

std::vector<std::string> summary::decode_metric_tags(const Message& plugin_data) {
  std::vector<std::string> tags;
  for (const Message& info : plugin_data.message(kExperiment).messages(kMetricInfo)) {
    const Message name = info.message(kName);
    const std::string_view group = name.bytes(kGroup);
    if (group.empty() || group == ".") tags.push_back(name.string(kMetricTag));
  }
  return tags;
}

}  // namespace tfeventd
