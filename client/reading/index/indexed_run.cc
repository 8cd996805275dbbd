#include "reading/index/indexed_run.h"

#include <algorithm>
#include <type_traits>

#include "record/crc32c.h"
#include "text/quote.h"
#include "text/utf8.h"

namespace tfeventd::reading::indexing {
namespace {

// Gives `bytes(start, size)` the memory of each plain part of `item`, in one order for writing and
// for reading. A list that is not const is first made as long as `bytes` has said.
template <class Item>
void visit_parts(Item& item, const auto& bytes) {
  using Type = std::remove_const_t<Item>;
  const auto each = [&](auto&... fields) { (visit_parts(fields, bytes), ...); };
  if constexpr (std::is_trivially_copyable_v<Type>) {
    bytes(&item, sizeof item);
  } else if constexpr (std::is_same_v<Type, IndexedRun>) {
    each(item.stamps, item.start_time, item.ending, item.way_to_parent, item.tags, item.warnings);
  } else if constexpr (std::is_same_v<Type, Stamp>) {
    each(item.name, item.bytes, item.modified, item.changed, item.ends);
  } else if constexpr (std::is_same_v<Type, Ending>) {
    each(item.stored, item.cause, item.time, item.silent_from, item.curve_began);
  } else if constexpr (std::is_same_v<Type, IndexedTag>) {
    each(item.name, item.stored_name, item.plugin, item.metadata, item.facts);
  } else {
    uint64_t size = item.size();
    each(size);
    if constexpr (!std::is_const_v<Item>) item.resize(size);
    if constexpr (std::is_same_v<Type, std::string>) {
      bytes(item.data(), size);
    } else {
      for (auto& element : item) each(element);
    }
  }
}

}  // namespace

const IndexedTag* IndexedRun::find(std::string_view tag) const {
  const auto found = std::ranges::lower_bound(tags, tag, std::less<>(), &IndexedTag::name);
  return found != tags.end() && found->name == tag ? &*found : nullptr;
}

std::optional<std::string> IndexedRun::packed_points(const IndexedTag& tag) const {
  if (cache_file.empty() && !spill_file) return packed.substr(tag.facts.offset, tag.facts.bytes);
  const os::Fd cached(spill_file ? -1 : ::open(cache_file.c_str(), O_RDONLY | O_CLOEXEC));
  std::string bytes =
      read_piece(spill_file ? *spill_file : cached, offset + tag.facts.offset, tag.facts.bytes);
  if (bytes.size() != tag.facts.bytes || record::crc32c(bytes) != tag.facts.crc) return {};
  return bytes;
}

std::string IndexedRun::encode() const {
  std::string encoded;
  visit_parts(*this, [&](const void* start, size_t size) {
    encoded.append(static_cast<const char*>(start), size);
  });
  return encoded;
}

IndexedRun IndexedRun::decode(std::string_view encoded) {
  IndexedRun run;
  visit_parts(run, [&](void* start, size_t size) {
    encoded.remove_prefix(encoded.copy(static_cast<char*>(start), size));
  });
  return run;
}

std::string read_piece(const os::Fd& file, uint64_t offset, uint64_t bytes) {
  std::string piece(bytes, '\0');
  size_t filled = 0;
  while (filled < bytes) {
    const ssize_t got =
        ::pread(file.get(), &piece[filled], bytes - filled, static_cast<off_t>(offset + filled));
    if (got <= 0) break;
    filled += static_cast<size_t>(got);
  }
  piece.resize(filled);
  return piece;
}

std::string as_text(std::string_view bytes) {
  std::string result;
  for (size_t size = 0; !bytes.empty(); bytes.remove_prefix(std::max<size_t>(size, 1))) {
    size = text::utf8_character_bytes(bytes);
    size > 0 ? result += bytes.substr(0, size) : result += text::printable(bytes.substr(0, 1));
  }
  return result;
}

}  // namespace tfeventd::reading::indexing
