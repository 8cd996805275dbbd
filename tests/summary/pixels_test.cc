#include "summary/media/pixels.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "isas.h"

namespace tfeventd::summary {
namespace {

using Levels = std::vector<uint8_t>;

Picture drawn(const TensorView& view, const ImageOptions& options = {}) {
  return {"t", as_image_batch(Array("t", "pixels", view), options.channels_first), {}, options};
}

Levels levels_of(const Picture& picture) {
  Levels levels;
  picture.draw([&] {
    levels.resize(levels.size() + picture.row_bytes());
    return &levels[levels.size() - picture.row_bytes()];
  });
  return levels;
}

Levels gray(const std::vector<double>& row, const ImageOptions& options = {}) {
  return levels_of(drawn({row, {1, std::ssize(row)}}, options));
}

TEST(Pixels, WithNoneNegativeTheLargestBecomes255) {
  EXPECT_EQ(gray({0, 1, 5}), (Levels{0, 51, 255}));
  EXPECT_EQ(gray({0, 0}), (Levels{0, 0}));
  EXPECT_EQ(gray({1e-320, 5e-320}), (Levels{51, 255}));
  EXPECT_EQ(gray({3e307, 1.5e308}), (Levels{51, 255}));
}

TEST(Pixels, WithSomeNegativeZeroBecomes127AndOneEndIsReached) {
  EXPECT_EQ(gray({-4, 0, 1}), (Levels{0, 127, 159}));
  EXPECT_EQ(gray({-1, 0, 4}), (Levels{95, 127, 255}));
  EXPECT_EQ(gray({-1, 0, 1}), (Levels{0, 127, 254}));
  EXPECT_EQ(gray({-4, -1}), (Levels{0, 95}));
}

TEST(Pixels, UnitScaleClampsAndTruncates) {
  EXPECT_EQ(gray({-0.5, 0.5, 1, 1.5}, {.scale = PixelScale::kUnit}), (Levels{0, 127, 255, 255}));
  const std::vector<double> huge{1e300, 1e300, -1e300};
  EXPECT_EQ(levels_of(drawn({huge, {1, 1, 3}}, {.scale = PixelScale::kUnit})),
            (Levels{255, 255, 0}));
}

TEST(Pixels, GrayBecomesRgbToShowTheBadColor) {
  EXPECT_EQ(gray({2, NAN, -INFINITY}), (Levels{255, 255, 255, 255, 0, 0, 255, 0, 0}));
  EXPECT_EQ(gray({NAN}, {.bad_color = Color{1, 2, 3}}), (Levels{1, 2, 3}));
  EXPECT_EQ(gray({NAN, INFINITY}, {.scale = PixelScale::kUnit, .bad_color = std::nullopt}),
            (Levels{0, 255}));
}

TEST(Pixels, OneBadChannelSpoilsItsPixelAndNotTheScale) {
  const std::vector<float> rgba{1, 1, 0, 1, 100, NAN, 100, 100};
  EXPECT_EQ(levels_of(drawn({rgba, {1, 2, 4}})), (Levels{255, 255, 0, 255, 255, 0, 0, 255}));
}

TEST(Pixels, EachImageOfAGridIsNormalizedByItself) {
  const std::vector<float> images{1, 5, 10, 50, 100, 500};
  const Array batch("t", "pixels", {images, {3, 1, 2, 1}});
  EXPECT_EQ(levels_of({"t", batch, {.count = 3, .columns = 2, .rows = 2}, {}}),
            (Levels{51, 255, 51, 255, 51, 255, 0, 0}));
}

// Only elements that lie side by side are converted by vector code.
template <class T>
void expect_conversions_agree(DType dtype) {
  constexpr size_t kCount = 203;
  const size_t size = size_of(dtype);
  std::mt19937 random(1);
  std::string spaced(2 * kCount * size, '\0');
  std::ranges::generate(spaced, [&] { return static_cast<char>(random()); });
  const summary::Run apart{spaced.data(), static_cast<int64_t>(2 * size), kCount};
  std::string dense(kCount * size, '\0');
  gather(apart, size, dense.data());

  std::vector<T> spaces(2 * kCount);
  const auto portable = load(dtype, apart, spaces.data());
  const auto same = [](T a, T b) { return a == b || (std::isnan(a) && std::isnan(b)); };
  with_each_isa([&] {
    const summary::Run together{dense.data(), static_cast<int64_t>(size), kCount};
    EXPECT_TRUE(std::ranges::equal(portable, load(dtype, together, &spaces[kCount]), same))
        << name_of(dtype);
  });
}

TEST(Elements, VectorAndPortablePathsGiveTheSameNumbers) {
  using enum DType;
  for (const DType dtype : {kBool, kInt8, kInt16, kInt32, kInt64, kUint8, kUint16, kUint32, kUint64,
                            kFloat16, kBFloat16, kFloat32, kFloat64}) {
    expect_conversions_agree<float>(dtype);
    expect_conversions_agree<double>(dtype);
  }
}

TEST(Elements, IntegersOnBothSidesOf32BitsKeepTheirValue) {
  for (const int64_t edge : {int64_t{INT32_MAX}, int64_t{INT32_MIN}}) {
    for (const int64_t number : {edge - 1, edge, edge + 1}) {
      std::vector<int64_t> numbers(40, -3);
      numbers[17] = number;
      std::vector<double> space(numbers.size());
      const summary::Run run{reinterpret_cast<const char*>(numbers.data()), 8, numbers.size()};
      with_each_isa([&] {
        EXPECT_TRUE(std::ranges::equal(load(DType::kInt64, run, space.data()), numbers)) << number;
      });
    }
  }
}

TEST(Pixels, VectorAndPortablePathsGiveTheSameLevels) {
  std::mt19937 random(1);
  std::uniform_real_distribution<float> uniform(-0.2F, 1.2F);
  for (int round = 0; round < 100; ++round) {
    const int64_t channels = std::array{1, 3, 4}[random() % 3];
    const auto width = static_cast<int64_t>(1 + random() % 150);
    std::vector<float> samples(static_cast<size_t>(3 * width * channels));
    std::ranges::generate(samples, [&] { return random() % 500 == 0 ? NAN : uniform(random); });
    const ImageOptions options{.scale = round % 2 == 0 ? PixelScale::kUnit : PixelScale::kNormalize,
                               .channels_first = round % 4 < 2};
    const TensorView view(
        samples, options.channels_first ? Shape{channels, 3, width} : Shape{3, width, channels});
    same_with_each_isa([&] { return levels_of(drawn(view, options)); });
  }
}

}  // namespace
}  // namespace tfeventd::summary
