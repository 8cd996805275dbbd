#include "store/entries.h"

#include <google/protobuf/io/tokenizer.h>

#include <cstring>

namespace tfeventd::store {
namespace {

constexpr std::string_view kEmbeddingStart = "embeddings {\n  tensor_name: \"";
constexpr std::string_view kEmbeddingEnd = "\n}\n";

// From the first `wanted` on; empty if there is none.
std::string_view from_first(std::string_view text, std::string_view wanted) {
  const void* found = ::memmem(text.data(), text.size(), wanted.data(), wanted.size());
  return found == nullptr ? "" : text.substr(static_cast<const char*>(found) - text.data());
}

// Of the embedding that `text` starts with. Writers differ in which characters they escape.
std::string name_of(std::string_view text) {
  text.remove_prefix(kEmbeddingStart.size() - 1);
  std::string name;
  google::protobuf::io::Tokenizer::ParseString(std::string(text.substr(0, text.find('\n'))), &name);
  return name;
}

}  // namespace

std::string_view place_of(std::string_view entry, std::string_view file, std::string_view text) {
  if (file != "projector_config.pbtxt" || !entry.starts_with(kEmbeddingStart) ||
      from_first(entry, kEmbeddingEnd) != kEmbeddingEnd) {
    return from_first(text, entry).substr(0, entry.size());
  }
  const std::string name = name_of(entry);
  for (; !(text = from_first(text, kEmbeddingStart)).empty(); text.remove_prefix(1)) {
    if (name_of(text) != name) continue;
    const size_t end = text.find(kEmbeddingEnd);
    return end == text.npos ? "" : text.substr(0, end + kEmbeddingEnd.size());
  }
  return "";
}

void add_entry(std::string_view entry, std::string_view file, std::string& text) {
  const std::string_view place = place_of(entry, file, text);
  text.replace(place.empty() ? text.size() : place.data() - text.data(), place.size(), entry);
}

}  // namespace tfeventd::store
