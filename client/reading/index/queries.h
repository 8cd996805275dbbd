// What the board asks of an index. What that does not know is empty. For any thread.
#pragma once

#include "reading/index/index.h"

namespace tfeventd::reading::indexing {

// See sample(). It has no more points than the index's detail, which 0 asks for.
std::vector<Dot> curve(Index& index, const std::string& run, const std::string& tag, size_t most);

// The run is read again for this, if the curve is long or the index is behind.
std::vector<Dot> whole_curve(Index& index, const std::string& run, const std::string& tag);

using Names = std::optional<std::set<std::string>>;  // Nothing for all.

// The curves of those runs that have the tag. See share().
std::vector<std::pair<std::string, std::vector<Dot>>> card(Index& index, const std::string& tag,
                                                           const Names& runs, const Names& selected,
                                                           size_t budget);

// A point that is no scalar. Its key stays the same while it is stored where it is.
struct Record {
  int64_t step = 0;
  double wall_time = 0;
  uint64_t key = 0;
};

std::vector<Record> records(Index& index, const std::string& run, const std::string& tag,
                            size_t most);

// For each key, an Event that has only that value. Nothing if the key is none of the tag's, or if
// the file no longer has it.
std::vector<std::optional<std::string>> events(Index& index, const std::string& run,
                                               const std::string& tag,
                                               std::span<const uint64_t> keys);

}  // namespace tfeventd::reading::indexing
