#include "reading/text_settings.h"

#include <rapidjson/reader.h>

#include <charconv>
#include <cstring>
#include <map>

#include "summary/decoders.h"

namespace tfeventd::reading {
namespace {

using SettingsByName = std::map<std::string, HParamValue>;

// Takes a document from RapidJSON, whose names these are.
class Flattener {
 public:
  explicit Flattener(const rapidjson::StringStream& json) : json_(json) {}

  bool Null() { return true; }
  bool Bool(bool truth) { return set(truth); }
  bool Int(int number) { return set(number); }
  bool Uint(unsigned number) { return set(number); }
  bool Int64(int64_t number) { return set(number); }
  bool Uint64(uint64_t number) { return set(number); }
  bool RawNumber(const char* /*text*/, size_t /*size*/, bool /*copy*/) { return false; }
  bool String(const char* text, size_t size, bool /*copy*/) { return set(std::string(text, size)); }

  // RapidJSON's own value may be off in its last digits. Its stream is still at the number.
  bool Double(double number) {
    std::from_chars(json_.src_, json_.src_ + std::strcspn(json_.src_, ",]}"), number);
    return set(number);
  }

  bool Key(const char* text, size_t size, bool /*copy*/) {
    constexpr size_t kLongestName = 1024;  // Each member would hold a copy.
    if (lists_ == 0) name_.erase(prefixes_.back()).append(text, size);
    return name_.size() <= kLongestName;
  }

  bool StartObject() {
    if (lists_ > 0) return true;
    if (!prefixes_.empty()) name_ += '/';
    prefixes_.push_back(name_.size());
    return true;
  }

  bool EndObject(size_t /*members*/) {
    if (lists_ == 0) prefixes_.pop_back();
    return true;
  }

  // The iterative parser calls these two before it takes the bracket.
  bool StartArray() {
    if (lists_++ == 0) list_start_ = json_.src_;
    return !prefixes_.empty();
  }

  bool EndArray(size_t /*elements*/) {
    if (--lists_ > 0) return true;
    std::string list;
    bool is_indent = false;
    for (const char letter : std::string_view(list_start_, json_.src_ + 1)) {
      if (letter == '\n' && list.back() == ',') list += ' ';
      is_indent = letter == '\n' || (is_indent && letter == ' ');
      if (!is_indent) list += letter;
    }
    return set(std::move(list));
  }

  SettingsByName settings;

 private:
  bool set(HParamValue value) {
    if (lists_ == 0) settings[name_] = std::move(value);
    return !prefixes_.empty();
  }

  const rapidjson::StringStream& json_;
  std::string name_;
  std::vector<size_t> prefixes_;  // The length of the name of each open object.
  size_t lists_ = 0;              // That are open.
  const char* list_start_ = nullptr;
};

SettingsByName settings_in(const std::string& json) {
  constexpr unsigned kFlags = rapidjson::kParseIterativeFlag | rapidjson::kParseNanAndInfFlag;
  rapidjson::StringStream stream(json.c_str());
  Flattener flattener(stream);
  if (rapidjson::Reader().Parse<kFlags>(stream, flattener).IsError()) return {};
  return std::move(flattener.settings);
}

}  // namespace

void TextSettings::take(const Reading& text) {
  const std::string& tag = text.series->tag;
  Text* const kept = tag == "args/text_summary"           ? &arguments_
                     : tag == "model_config/text_summary" ? &model_
                                                          : nullptr;
  if (kept == nullptr || text.wall_time < kept->wall_time) return;
  try {
    Tensor tensor = summary::decode_strings(summary::Message(text.value->serialized), 1);
    *kept = {std::move(tensor.strings[0]), text.wall_time};
  } catch (const summary::Malformed&) {  // NOLINT(bugprone-empty-catch): then it is no settings.
  }
}

std::vector<HParam> TextSettings::all() const {
  SettingsByName settings = settings_in(arguments_.json);
  for (auto& [name, value] : settings_in(model_.json)) {
    settings[settings.contains(name) ? "model_config/" + name : name] = std::move(value);
  }
  std::vector<HParam> all;
  all.reserve(settings.size());
  for (auto& [name, value] : settings) all.push_back({name, std::move(value)});
  return all;
}

}  // namespace tfeventd::reading
