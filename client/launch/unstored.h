#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "launch/parent.h"

namespace tfeventd::launch {

// The events that the launcher leaves behind, and which of them are lost by that.
class Unstored {
 public:
  // Those that a daemon still tries to write. It `lives_on` unless it may end with this process.
  // A backlog that is `kept` outlives it.
  void add_backlog(uint64_t events, bool lives_on, bool kept);

  // What a daemon says as it gives up, or the uploader of `spool`.
  void add_from_log(const std::string& line, const std::string& spool);

  bool are_any_lost() const { return !lost_.empty(); }
  void report(const Say& warn, const Say& fail) const;

 private:
  void add_in_folder(uint64_t events, const std::string& folder, const std::string& taker);

  // Counts, by the words that say where they are.
  std::map<std::string, uint64_t> waiting_;
  std::map<std::string, uint64_t> lost_;
};

}  // namespace tfeventd::launch
