#include "reading/patterns.h"

#include <fnmatch.h>

#include "text/quote.h"

namespace tfeventd::reading {

Patterns::Patterns(const std::optional<std::vector<std::string>>& patterns)
    : chooses_all_(!patterns) {
  if (!patterns) return;
  for (const std::string& pattern : *patterns) patterns_.emplace_back(pattern);
}

bool Patterns::match(const std::string& name) const {
  bool found = chooses_all_;
  for (const Pattern& pattern : patterns_) {
    // A name such as "time [s]" is no pattern for itself, but a user who types it means it.
    if (pattern.text == name || ::fnmatch(pattern.text.c_str(), name.c_str(), 0) == 0) {
      pattern.used.store(true, std::memory_order_relaxed);
      found = true;
    }
  }
  return found;
}

bool Patterns::match(const Folder& run) const {
  bool found = match(run.name);
  for (const std::string& link : run.links) found = match(link) || found;
  return found;
}

void Patterns::warn_of_unused(const std::string& preface, const Listener& listener) const {
  for (const Pattern& pattern : patterns_) {
    if (!pattern.used) listener.warn(preface + text::quote(pattern.text));
  }
}

std::vector<const Folder*> chosen_runs(const std::vector<Folder>& folders, const Patterns& runs) {
  std::vector<const Folder*> chosen;
  for (const Folder& folder : folders) {
    if (!folder.event_files.empty() && runs.match(folder)) chosen.push_back(&folder);
  }
  return chosen;
}

}  // namespace tfeventd::reading
