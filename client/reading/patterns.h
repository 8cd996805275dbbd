#pragma once

#include <atomic>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "reading/listener.h"

namespace tfeventd::reading {

// Chooses runs or tags by shell patterns, in which `*` also matches `/`. For any thread.
class Patterns {
 public:
  // Without a list, it chooses all names.
  explicit Patterns(const std::optional<std::vector<std::string>>& patterns = {});

  bool chooses_all() const { return chooses_all_; }
  bool match(const std::string& name) const;
  bool match(const Folder& run) const;  // By its own name, or that of a link to it.

  // Warns, as in `no tag matches --drop "x"`, of each pattern that has matched nothing so far.
  void warn_of_unused(const std::string& preface, const Listener& listener) const;

 private:
  struct Pattern {
    explicit Pattern(std::string pattern) : text(std::move(pattern)) {}

    std::string text;
    mutable std::atomic<bool> used{false};  // Read once the threads have been joined.
  };

  bool chooses_all_;
  std::deque<Pattern> patterns_;
};

// What the user wants of a log directory.
struct Choice {
  Patterns runs;
  Patterns tags;
};

// The folders that are chosen runs.
std::vector<const Folder*> chosen_runs(const std::vector<Folder>& folders, const Patterns& runs);

}  // namespace tfeventd::reading
