#include "store/entries.h"

#include <google/protobuf/io/tokenizer.h>

#include <cstring>

namespace tfeventd::store {
namespace {

constexpr std::string_view kEmbeddingStart = "embeddings {\n";

// From the first `wanted` on; empty if there is none.
std::string_view from_first(std::string_view text, std::string_view wanted) {
  const void* found = ::memmem(text.data(), text.size(), wanted.data(), wanted.size());
  return found == nullptr ? "" : text.substr(static_cast<const char*>(found) - text.data());
}

// Empty if there is no whole one. Writers differ in how they indent, but all end a line at a brace.
std::string_view first_embedding(std::string_view text) {
  text = from_first(text, kEmbeddingStart);
  for (size_t at = 0, depth = 0; (at = text.find('\n', at + 1)) != text.npos;) {
    if (text[at - 1] == '{') ++depth;
    if (text[at - 1] == '}' && --depth == 0) return text.substr(0, at + 1);
  }
  return "";
}

// Writers also differ in which characters they escape.
std::string name_of(std::string_view embedding) {
  const std::string_view quoted = from_first(from_first(embedding, "tensor_name:"), "\"");
  if (quoted.empty()) return std::string(embedding);
  std::string name;
  google::protobuf::io::Tokenizer::ParseString(std::string(quoted.substr(0, quoted.find('\n'))),
                                               &name);
  return name;
}

}  // namespace

std::string_view place_of(std::string_view entry, std::string_view file, std::string_view text) {
  if (file != "projector_config.pbtxt" || first_embedding(entry) != entry) {
    return from_first(text, entry).substr(0, entry.size());
  }
  const std::string name = name_of(entry);
  for (;;) {
    const std::string_view listed = first_embedding(text);
    if (listed.empty() || name_of(listed) == name) return listed;
    text = {listed.end(), text.end()};
  }
}

void add_entry(std::string_view entry, std::string_view file, std::string& text) {
  const std::string_view place = place_of(entry, file, text);
  text.replace(place.empty() ? text.size() : place.data() - text.data(), place.size(), entry);
}

}  // namespace tfeventd::store
