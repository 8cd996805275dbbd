#include "summary/media/pixels.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>
#include <tuple>

#include "summary/arrays/isa.h"
#include "summary/histograms/moments.h"
#include "summary/refusal.h"

namespace tfeventd::summary {
namespace {

// One row of an [H, W, C] image at a time, in the order that is quickest to read: the channels of
// each pixel side by side, or else one channel after another.
class Rows {
 public:
  explicit Rows(const Array& image)
      : height(static_cast<size_t>(image.dim(0))),
        width(static_cast<size_t>(image.dim(1))),
        channels(static_cast<size_t>(image.dim(2))),
        planar(channels == 1 || image.stride(1) != image.dim(2) * image.stride(2)),
        image_(image) {}

  size_t samples() const { return width * channels; }
  size_t index(size_t x, size_t channel) const {
    return planar ? channel * width + x : x * channels + channel;
  }

  // Calls take(run, index of its first sample).
  template <class Take>
  void for_each_run(size_t y, const Take& take) const {
    const char* row = image_.data() + static_cast<int64_t>(y) * image_.stride(0);
    if (!planar) return take(Run{row, image_.stride(2), samples()}, 0);
    for (size_t c = 0; c < channels; ++c) {
      take(Run{row + static_cast<int64_t>(c) * image_.stride(2), image_.stride(1), width},
           c * width);
    }
  }

  // The same with the run as a span of T, for which `space` has room.
  template <class T, class Take>
  void for_each_span(size_t y, std::vector<T>& space, const Take& take) const {
    for_each_run(y, [&](Run run, size_t at) { take(load(image_.dtype(), run, &space[at]), at); });
  }

  // Calls take(x, its samples, whether all are finite) for each pixel. Slow.
  template <class T, class Take>
  void for_each_pixel(size_t y, std::vector<T>& space, const Take& take) const {
    for_each_span(y, space, [&](std::span<const T> run, size_t at) {
      std::memmove(&space[at], run.data(), run.size_bytes());
    });
    for (size_t x = 0; x < width; ++x) {
      std::array<T, 4> pixel{};
      for (size_t c = 0; c < channels; ++c) pixel[c] = space[index(x, c)];
      take(x, std::span<const T>(pixel).first(channels),
           std::ranges::all_of(pixel, [](T sample) { return std::isfinite(sample); }));
    }
  }

  const size_t height;
  const size_t width;
  const size_t channels;
  const bool planar;

 private:
  Array image_;
};

struct UnitScale {
  using Sample = float;
  float operator()(float sample) const { return sample * 255.0F; }
};

// It divides, since the inverse of a tiny `extreme` would overflow.
struct Normalization {
  using Sample = double;
  double operator()(double sample) const { return sample / extreme * levels + zero; }

  double extreme = 1;
  double levels = 0;
  double zero = 0.5;  // The half makes truncation round.
};

// From the pixels that are finite in every channel.
Normalization normalization_of(const Rows& rows) {
  std::vector<double> space(rows.samples());
  Moments range;
  for (size_t y = 0; y < rows.height; ++y) {
    Moments row;
    rows.for_each_span(y, space, [&](auto run, size_t) { row.add(moments_of(run)); });
    if (!row.all_finite()) {
      row = {};
      rows.for_each_pixel(y, space, [&](size_t, auto pixel, bool finite) {
        if (finite) row.add(moments_of(pixel));
      });
    }
    range.add(row);
  }
  if (range.min >= 0) return range.max > 0 ? Normalization{range.max, 255} : Normalization{};
  if (range.max / -range.min > 128.0 / 127.0) return {range.max, 128, 127.5};
  return {-range.min, 127, 127.5};
}

// Returns whether all samples were finite. NaN becomes 0.
template <class Scale, class T>
bool quantize(std::span<const T> samples, Scale scale, uint8_t* __restrict out) {
  int not_finite = 0;
  for (size_t i = 0; i < samples.size(); ++i) {
    not_finite |= std::abs(samples[i]) <= std::numeric_limits<T>::max() ? 0 : 1;
    T level = scale(samples[i]);
    level = level > 0 ? level : 0;
    level = level < 255 ? level : 255;
    out[i] = static_cast<uint8_t>(static_cast<int>(level));
  }
  return not_finite == 0;
}

template <size_t kChannels>
void interleave(const uint8_t* planes, size_t plane_stride, size_t width, uint8_t* __restrict out) {
  for (size_t x = 0; x < width; ++x) {
    for (size_t c = 0; c < kChannels; ++c) out[x * kChannels + c] = planes[c * plane_stride + x];
  }
}

// Draws rows of a batch's images, which all have one type and layout.
class Painter {
 public:
  Painter(const Array& batch, size_t channels, const std::optional<Color>& bad)
      : channels_(channels), bad_(bad), levels_(static_cast<size_t>(batch.dim(2) * batch.dim(3))) {}

  void draw_unchanged(const Rows& rows, size_t y, uint8_t* out) {
    rows.for_each_run(
        y, [&](Run run, size_t at) { gather(run, 1, reinterpret_cast<char*>(&levels_[at])); });
    put_levels(rows, out);
  }

  template <class Scale>
  void draw_scaled(const Rows& rows, Scale scale, size_t y, uint8_t* out) {
    bool all_finite = true;
    rows.for_each_span(y, space<typename Scale::Sample>(), [&](auto run, size_t at) {
      uint8_t* levels = &levels_[at];
      if (!vectorized([=] { return quantize(run, scale, levels); })) all_finite = false;
    });
    put_levels(rows, out);
    if (all_finite || !bad_) return;
    const std::array color{bad_->red, bad_->green, bad_->blue, bad_->alpha};
    // A finite double may be infinite as a float.
    rows.for_each_pixel(y, space<double>(), [&](size_t x, auto, bool finite) {
      if (!finite) std::memcpy(out + x * channels_, color.data(), channels_);
    });
  }

 private:
  template <class T>
  std::vector<T>& space() {
    auto& samples = std::get<std::vector<T>>(spaces_);
    samples.resize(levels_.size());
    return samples;
  }

  void put_levels(const Rows& rows, uint8_t* out) const {
    const uint8_t* levels = levels_.data();
    const size_t width = rows.width;
    const size_t plane_stride = rows.channels == 1 ? 0 : width;
    if (!rows.planar || channels_ == 1) {
      std::memcpy(out, levels, rows.samples());
    } else if (channels_ == 3) {
      vectorized([=] { interleave<3>(levels, plane_stride, width, out); });
    } else {
      vectorized([=] { interleave<4>(levels, plane_stride, width, out); });
    }
  }

  size_t channels_;
  std::optional<Color> bad_;
  std::vector<uint8_t> levels_;
  std::tuple<std::vector<float>, std::vector<double>> spaces_;
};

bool all_finite(const Array& batch, const Grid& grid) {
  bool finite = true;
  for (int64_t i = 0; i < grid.count && batch.dtype() != DType::kUint8; ++i) {
    batch[grid.first + i].for_each_block<double>([&](std::span<const double> block) {
      finite = finite && (moments_of(block).all_finite() ||
                          std::ranges::all_of(block, [](double x) { return std::isfinite(x); }));
    });
  }
  return finite;
}

}  // namespace

Array as_image_batch(Array images, bool channels_first) {
  const size_t rank = images.rank();
  const auto is_depth = [](int64_t size) { return size == 1 || size == 3 || size == 4; };
  if (rank < 2 || rank > 4 ||
      (rank > 2 && !is_depth(images.dim(channels_first ? rank - 3 : rank - 1)))) {
    images.refuse_shape(channels_first
                            ? "[H, W], [C, H, W] or [N, C, H, W] with 1, 3 or 4 channels"
                            : "[H, W], [H, W, C] or [N, H, W, C] with 1, 3 or 4 channels");
  }
  if (rank == 2) {
    images.insert_axis(2);
  } else if (channels_first) {
    images.move_axis_last(rank - 3);
  }
  if (rank < 4) images.insert_axis(0);
  return images;
}

Picture::Picture(std::string_view tag, const Array& batch, const Grid& grid,
                 const ImageOptions& options)
    : channels(static_cast<size_t>(batch.dim(3))), batch_(batch), grid_(grid), options_(options) {
  check_value_size(tag, batch.dim(1) * batch.dim(2), 4);
  check_value_size(tag, grid.rows * grid.columns, batch.dim(1) * batch.dim(2) * 4);
  width = static_cast<size_t>(batch.dim(2) * grid.columns);
  height = static_cast<size_t>(batch.dim(1) * grid.rows);
  if (channels == 1 && (options.gray_as_rgb || (options.bad_color && !all_finite(batch, grid)))) {
    channels = 3;
  }
}

void Picture::draw(const std::function<uint8_t*()>& place) const {
  const bool is_unchanged = batch_.dtype() == DType::kUint8;
  const bool is_normalized = !is_unchanged && options_.scale != PixelScale::kUnit;
  Painter painter(batch_, channels, options_.bad_color);
  for (int64_t first = 0; first < grid_.rows * grid_.columns; first += grid_.columns) {
    std::vector<std::pair<Rows, Normalization>> cells;
    for (int64_t i = first; i < std::min(first + grid_.columns, grid_.count); ++i) {
      const Rows rows(batch_[grid_.first + i]);
      cells.emplace_back(rows, is_normalized ? normalization_of(rows) : Normalization{});
    }
    for (size_t y = 0; y < static_cast<size_t>(batch_.dim(1)); ++y) {
      uint8_t* const row = place();
      uint8_t* out = row;
      for (const auto& [rows, normalization] : cells) {
        if (is_unchanged) {
          painter.draw_unchanged(rows, y, out);
        } else if (is_normalized) {
          painter.draw_scaled(rows, normalization, y, out);
        } else {
          painter.draw_scaled(rows, UnitScale{}, y, out);
        }
        out += rows.width * channels;
      }
      std::fill(out, row + row_bytes(), 0);
    }
  }
}

}  // namespace tfeventd::summary
