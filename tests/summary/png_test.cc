#include "summary/media/png.h"

#include <gtest/gtest.h>
#include <isa-l/igzip_lib.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <random>
#include <set>
#include <vector>

#include "isas.h"

namespace tfeventd::summary {
namespace {

using Bytes = std::vector<uint8_t>;
using Level = std::function<uint32_t(size_t y, size_t x, size_t channel)>;

// Inflating checks the stream's header, its end and its checksum too.
Bytes inflated(std::string_view png, size_t most) {
  std::string stream;
  for (png.remove_prefix(8); !png.empty();) {
    size_t size = 0;
    for (const char byte : png.substr(0, 4)) size = size << 8 | static_cast<uint8_t>(byte);
    if (png.substr(4, 4) == "IDAT") stream += png.substr(8, size);
    png.remove_prefix(size + 12);
  }
  Bytes rows(most);
  const auto state = std::make_unique<inflate_state>();
  isal_inflate_init(state.get());
  state->crc_flag = ISAL_ZLIB;
  state->next_in = reinterpret_cast<uint8_t*>(stream.data());
  state->avail_in = static_cast<uint32_t>(stream.size());
  state->next_out = rows.data();
  state->avail_out = static_cast<uint32_t>(rows.size());
  EXPECT_EQ(isal_inflate(state.get()), ISAL_DECOMP_OK);
  EXPECT_EQ(state->block_state, ISAL_BLOCK_FINISH);
  rows.resize(state->total_out);
  return rows;
}

int paeth(int left, int up, int corner) {
  const auto distance = [&](int level) { return std::abs(left + up - corner - level); };
  return std::ranges::min({left, up, corner}, {}, distance);
}

struct Png : testing::Test {
  // Returns the file's size.
  size_t round_trip(size_t height, size_t width, size_t channels, const Level& level) {
    const size_t bytes = width * channels;
    Bytes pixels(height * bytes);
    for (size_t i = 0; i < pixels.size(); ++i) {
      pixels[i] = static_cast<uint8_t>(level(i / bytes, i % bytes / channels, i % channels));
    }
    const Shape shape{1, static_cast<int64_t>(height), static_cast<int64_t>(width),
                      static_cast<int64_t>(channels)};
    const Picture picture("t", Array("t", "pixels", {pixels, shape}), {}, {});
    const std::string png = same_with_each_isa([&] { return encode_png(picture); });

    const Bytes rows = inflated(png, 2 * pixels.size() + 1);
    EXPECT_EQ(rows.size(), height * (bytes + 1));
    Bytes decoded(pixels.size());
    for (size_t y = 0; y < height; ++y) {
      const int filter = rows.at(y * (bytes + 1));
      filters.insert(filter);
      for (size_t x = 0, i = y * bytes; x < bytes; ++x, ++i) {
        const int up = y > 0 ? decoded[i - bytes] : 0;
        const int left = x >= channels ? decoded[i - channels] : 0;
        const int corner = y > 0 && x >= channels ? decoded[i - bytes - channels] : 0;
        decoded[i] =
            static_cast<uint8_t>(rows.at(i + y + 1) + (filter == 2 ? up : paeth(left, up, corner)));
      }
    }
    EXPECT_TRUE(decoded == pixels) << height << " x " << width << " x " << channels;
    return png.size();
  }

  std::mt19937 random{1};
  std::set<int> filters;
  const Level noise = [this](size_t, size_t, size_t) { return random(); };
  const Level hills = [](size_t y, size_t x, size_t) {
    return 128 +
           100 * std::sin(static_cast<double>(x) / 90) * std::cos(static_cast<double>(y) / 170);
  };
};

TEST_F(Png, PicturesOfAnyKindAndShapeDecodeToThemselves) {
  const Level mixed = [&](size_t y, size_t x, size_t c) {
    return y % 150 < 100 ? hills(y, x, c) : noise(y, x, c);
  };
  const Level flat = [](size_t, size_t, size_t channel) { return 40 * channel; };
  for (const Level& level : {noise, hills, mixed, flat}) {
    for (const size_t channels : {1U, 3U, 4U})
      round_trip(1 + random() % 9, 1 + random() % 9, channels, level);
    round_trip(300, 333, 3, level);
  }
  round_trip(2, 50'000, 4, mixed);  // A row is longer than a band.
  round_trip(110'000, 1, 1, mixed);
  EXPECT_EQ(filters, (std::set{2, 4}));
}

TEST_F(Png, NoiseDoesNotGrowAndRepeatsAreFound) {
  EXPECT_LT(round_trip(100, 300, 3, noise), 90'000 * 1.02);
  Bytes tile(500);
  std::ranges::generate(tile, std::ref(random));
  const Level tiles = [&](size_t y, size_t x, size_t) { return tile[y % 10 * 50 + x % 50]; };
  EXPECT_LT(round_trip(300, 300, 1, tiles), 90'000 / 20);
}

}  // namespace
}  // namespace tfeventd::summary
