#include "store/story.h"

#include <algorithm>
#include <protozero/pbf_reader.hpp>

#include "record/end_mark.h"
#include "record/record_reader.h"

namespace tfeventd::test {
namespace {

// The numbers are spelled out, since they are a stored format.
std::string word_for(std::string_view payload, const std::vector<std::string>& names) {
  protozero::pbf_reader event(payload.data(), payload.size());
  if (protozero::pbf_reader step = event; step.next(2)) return std::to_string(step.get_int64());
  if (!event.next(10)) return "0";
  const protozero::pbf_reader marks = event.get_message();
  std::string word = "job";
  if (protozero::pbf_reader continues = marks; continues.next(1000)) {
    const std::string name = continues.get_bytes();
    const auto found = std::ranges::find(names, name);
    word = found != names.end() ? std::to_string(found - names.begin()) : name.empty() ? "" : "?";
    word += ">";
  }
  if (protozero::pbf_reader parent = marks; parent.next(1001)) word += "^" + parent.get_bytes();
  return word;
}

}  // namespace

std::string story_of(const FaultDisk::Contents& disk) {
  std::vector<std::string> names;
  std::string story;
  for (const auto& [path, bytes] : disk) {
    if (!path.starts_with("/logs/run/events.out.tfevents.")) continue;
    if (!names.empty()) story += " |";
    record::RecordReader reader(record::memory_source(bytes));
    for (record::Item item; (item = reader.next()).kind == record::Item::Kind::kRecord;) {
      if (!item.payload.ends_with(record::kFinishMark))
        story += " " + word_for(item.payload, names);
    }
    names.push_back(std::filesystem::path(path).filename());
  }
  return story.empty() ? story : story.substr(1);
}

}  // namespace tfeventd::test
