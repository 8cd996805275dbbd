// Turns arrays of any type and layout into 8-bit pixels.
#pragma once

#include <tfeventd/summary_options.h>

#include <cstdint>
#include <functional>
#include <string_view>

#include "summary/arrays/array.h"

namespace tfeventd::summary {

// `images`, which has rank 2, 3 or 4, as [N, H, W, C]. Refuses other shapes.
Array as_image_batch(Array images, bool channels_first);

struct Grid {
  int64_t first = 0;  // The images [first, first + count) of the batch, in reading order.
  int64_t count = 1;
  int64_t columns = 1;
  int64_t rows = 1;
};

// A grid of images as rows of 8-bit pixels, whose channels lie side by side. It makes them as they
// are asked for: fresh memory for all of them would cost as much as compressing them.
class Picture {
 public:
  // Of the options, `scale`, `bad_color` and `gray_as_rgb` apply. Gray also becomes RGB if it has a
  // pixel that needs the bad colour.
  Picture(std::string_view tag, const Array& batch, const Grid& grid, const ImageOptions& options);

  size_t row_bytes() const { return width * channels; }

  // Draws the rows from the top, each where `place` says. That is asked once the row before is
  // done.
  void draw(const std::function<uint8_t*()>& place) const;

  size_t width;
  size_t height;
  size_t channels;  // 1, 3 or 4.

 private:
  Array batch_;
  Grid grid_;
  ImageOptions options_;
};

}  // namespace tfeventd::summary
