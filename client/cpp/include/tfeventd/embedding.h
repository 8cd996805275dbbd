#pragma once

#include <tfeventd/summary_options.h>
#include <tfeventd/tensor_view.h>

#include <optional>
#include <string>
#include <vector>

namespace tfeventd {

struct LabelColumn {
  std::string name{};
  std::vector<std::string> labels{};
};

// What the projector shows beside each vector. In a label, a tab or a line break becomes a space.
struct EmbeddingOptions {
  std::vector<std::string> labels{};   // One for each vector.
  std::vector<LabelColumn> columns{};  // Further labels, by which points can be coloured.

  // A thumbnail for each vector: [N, H, W] or [N, H, W, C].
  std::optional<TensorView> images{};
  PixelScale scale = PixelScale::kNormalize;
  bool channels_first = false;  // The shape is [N, C, H, W].
};

}  // namespace tfeventd
