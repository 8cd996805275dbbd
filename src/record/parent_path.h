#pragma once

#include <cstddef>
#include <string_view>

namespace tfeventd::record {

// Whether a writer may give this for version::kParent. An empty path stands for no parent.
constexpr bool is_parent_path(std::string_view path) {
  constexpr size_t kMostLevels = 1024;
  if (path.empty()) return true;
  for (size_t level = 1; level < kMostLevels && path.starts_with("../"); ++level) {
    path.remove_prefix(3);
  }
  return path == "..";
}

inline constexpr const char* kNoParentPath =
    R"(does not lead straight up from the run's folder: give ".." or "../..", and so on)";

}  // namespace tfeventd::record
