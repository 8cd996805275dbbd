#include "summary/media/png.h"

#include <isa-l/crc.h>

#include <algorithm>
#include <array>
#include <memory>
#include <string_view>

#include "summary/arrays/isa.h"
#include "summary/media/deflate.h"

namespace tfeventd::summary {
namespace {

enum class Filter : uint8_t { kUp = 2, kPaeth = 4 };

struct Method {
  Filter filter;
  Reach reach;
};

// The first suits whatever has noise. The others suit pictures that change in small, even steps.
constexpr std::array kMethods{Method{Filter::kPaeth, Reach::kAll},
                              Method{Filter::kPaeth, Reach::kPixel},
                              Method{Filter::kUp, Reach::kPixel}};

uint8_t distance(uint8_t a, uint8_t b) {
  return static_cast<uint8_t>(std::max(a, b) - std::min(a, b));
}

// The specification's predictor, in 8 bits so that a vector holds twice as many. The estimate's
// distance from the corner is the sum of the other two if both neighbours lie on one side of the
// corner, so the corner cannot win then; otherwise it is their difference.
uint8_t paeth(uint8_t left, uint8_t up, uint8_t corner) {
  const uint8_t from_left = distance(up, corner);
  const uint8_t from_up = distance(left, corner);
  const uint8_t same_side = (left >= corner) == (up >= corner) ? 255 : 0;
  const uint8_t from_corner = distance(from_left, from_up) | same_side;
  const uint8_t nearer = from_left <= from_up ? left : up;
  return std::min(from_left, from_up) <= from_corner ? nearer : corner;
}

void filter_row(Filter filter, const uint8_t* row, size_t bytes, size_t channels,
                uint8_t* __restrict out) {
  const uint8_t* const above = row - bytes;
  *out++ = static_cast<uint8_t>(filter);
  const size_t plain = filter == Filter::kUp ? bytes : channels;
  for (size_t i = 0; i < plain; ++i) out[i] = static_cast<uint8_t>(row[i] - above[i]);
  for (size_t i = plain; i < bytes; ++i) {
    out[i] = static_cast<uint8_t>(row[i] - paeth(row[i - channels], above[i], above[i - channels]));
  }
}

void append_big_endian(std::string& out, size_t number) {
  for (int shift = 24; shift >= 0; shift -= 8) out.push_back(static_cast<char>(number >> shift));
}

void append_chunk(std::string& png, std::string_view type, std::string_view data) {
  append_big_endian(png, data.size());
  const size_t start = png.size();
  png.append(type).append(data);
  append_big_endian(
      png, crc32_gzip_refl(0, reinterpret_cast<const uint8_t*>(&png[start]), png.size() - start));
}

// Filters and deflates a band of rows at a time, while they are in the cache.
class Bands {
 public:
  Bands(const Picture& picture, std::string& png)
      : png_(png),
        bytes_(picture.row_bytes()),
        channels_(picture.channels),
        most_rows_(rows_in_a_band(picture)) {
    std::fill_n(pixels_.get(), bytes_, 0);
  }

  uint8_t* next_row() {
    if (rows_ == most_rows_) append(false);
    return row(rows_++);
  }

  void append(bool is_last) {
    const Method method = is_noisy_ ? kMethods[0] : best_method();
    const auto band = filtered(method.filter, 0, rows_);
    const std::string_view deflated = deflater_.compress(band, method.reach, is_last);
    append_chunk(png_, "IDAT", deflated);
    is_noisy_ = deflated.size() > band.size() / 4;
    std::copy_n(row(rows_ - 1), bytes_, pixels_.get());
    rows_ = 0;
  }

 private:
  static size_t rows_in_a_band(const Picture& picture) {
    constexpr size_t kBandBytes = 192 << 10;
    const size_t bands = (picture.height * (picture.row_bytes() + 1) + kBandBytes - 1) / kBandBytes;
    return (picture.height + bands - 1) / bands;
  }

  uint8_t* row(size_t index) const { return &pixels_[(index + 1) * bytes_]; }

  std::span<const uint8_t> filtered(Filter filter, size_t first, size_t count) const {
    for (size_t i = 0; i < count; ++i) {
      vectorized(
          [filter, in = row(first + i), bytes = bytes_, channels = channels_,
           out = &filtered_[i * (bytes_ + 1)]] { filter_row(filter, in, bytes, channels, out); });
    }
    return {filtered_.get(), count * (bytes_ + 1)};
  }

  // By a trial on the rows in the middle. A small picture has too little to gain.
  Method best_method() {
    constexpr size_t kSampleBytes = 6 << 10;
    if (rows_ * bytes_ < 8 * kSampleBytes) return kMethods[0];
    const size_t count = std::max<size_t>(kSampleBytes / bytes_, 1);
    std::array<size_t, kMethods.size()> sizes{};
    std::ranges::transform(kMethods, sizes.begin(), [&](Method method) {
      return deflater_.trial(filtered(method.filter, (rows_ - count) / 2, count), method.reach);
    });
    return kMethods[static_cast<size_t>(std::ranges::min_element(sizes) - sizes.begin())];
  }

  std::string& png_;
  const size_t bytes_;  // Of a row.
  const size_t channels_;
  const size_t most_rows_;
  // The row above the band, and then the band.
  const std::unique_ptr<uint8_t[]> pixels_ =
      std::make_unique_for_overwrite<uint8_t[]>((most_rows_ + 1) * bytes_);
  const std::unique_ptr<uint8_t[]> filtered_ =
      std::make_unique_for_overwrite<uint8_t[]>(most_rows_ * (bytes_ + 1));
  Deflater deflater_{most_rows_ * (bytes_ + 1)};
  size_t rows_ = 0;
  bool is_noisy_ = false;  // The last band was.
};

}  // namespace

std::string encode_png(const Picture& picture) {
  const char color_type = picture.channels == 1 ? '\0' : picture.channels == 3 ? '\2' : '\6';
  std::string header;
  append_big_endian(header, picture.width);
  append_big_endian(header, picture.height);
  header.append({8, color_type, 0, 0, 0});

  std::string png = "\x89PNG\r\n\x1a\n";
  png.reserve(picture.height * picture.row_bytes() + 1024);
  append_chunk(png, "IHDR", header);
  Bands bands(picture, png);
  picture.draw([&] { return bands.next_row(); });
  bands.append(true);
  append_chunk(png, "IEND", "");
  return png;
}

}  // namespace tfeventd::summary
