// How each kind of summary is built. Meant for designated initializers: {.bins = 30}.
#pragma once

#include <tfeventd/tensor_view.h>
#include <tfeventd/values.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace tfeventd {

// The two ways in which event files store a value.
enum class Form {
  kTensor,  // A tensor with a plugin's metadata, as TensorFlow 2 writes.
  kLegacy,  // A field of its own, as PyTorch writes.
};

struct TensorOptions {
  Metadata metadata{};

  // The TensorBoard plugin that the tensor is for, and that plugin's own metadata. Default:
  // "scalars" for a number with no dimension, else "tensor". Only with a plugin named here may the
  // tensor be empty.
  std::string plugin{};
  std::string plugin_content{};
};

// A bucket holds low <= x < high; the last one also holds its upper edge. Default: TensorFlow's
// edges, 0 and ±1e-12·1.1^k.
struct HistogramOptions {
  int bins = 0;                 // This many equal buckets from the least value to the greatest.
  std::vector<double> edges{};  // Or these edges, in rising order.

  // Joins each `buckets / max_bins` neighbours into one, as PyTorch does.
  int max_bins = 0;

  // Values beyond the outer edges go in no bucket, as in NumPy, instead of in the end buckets.
  bool ignore_outside = false;

  // No value, or one that is not finite, is an error instead of a warning.
  bool strict = false;
};

struct Color {
  uint8_t red = 0;
  uint8_t green = 0;
  uint8_t blue = 0;
  uint8_t alpha = 255;
};

// How pixels of any type but uint8 become 0 to 255.
enum class PixelScale {
  // An image at a time. If none is negative, the largest becomes 255. Otherwise 0 becomes 127, and
  // the smallest 0 or the largest 255.
  kNormalize,
  // 0 to 1, clamped: times 255 as a float32, then truncated, as in PyTorch.
  kUnit,
};

struct ImageOptions {
  // How many of a batch are logged: as TAG/image if this is 1, else as TAG/image/0 and so on.
  int max_images = 3;

  PixelScale scale = PixelScale::kNormalize;

  // For a pixel that is not finite. Without one, infinities are clamped and NaN is 0.
  std::optional<Color> bad_color = Color{255, 0, 0};

  bool channels_first = false;  // The shape is [C, H, W] or [N, C, H, W].
  bool gray_as_rgb = false;     // One channel is stored as three.

  // Logs the whole batch as one image, with up to this many in a row.
  int grid_columns = 0;

  // Logs the first image, or the grid, under the tag as it is.
  bool exact_tag = false;
};

struct AudioOptions {
  // How many of a batch are logged: as TAG/audio if this is 1, else as TAG/audio/0 and so on.
  int max_outputs = 3;

  bool exact_tag = false;  // Logs the first clip under the tag as it is.

  // TensorBoard's default loader serves Form::kLegacy without its MIME type.
  Form form = Form::kTensor;
};

struct PrCurveOptions {
  int thresholds = 127;
  std::optional<TensorView> weights{};  // One for each prediction, or one for all.
};

struct MeshOptions {
  std::optional<TensorView> faces{};   // [F, 3] or [B, F, 3] indices; without them, a point cloud.
  std::optional<TensorView> colors{};  // 0 to 255, in the shape of the vertices.
  std::string config = "{}";           // JSON for three.js: camera, lights, material.
  Metadata metadata{};

  // Stores the parts as TAG_1, TAG_2 and TAG_3, as tensorboardX does, instead of as TAG_VERTEX,
  // TAG_FACE and TAG_COLOR.
  bool numbered_tags = false;
};

}  // namespace tfeventd
