#include <gtest/gtest.h>

#include <string>

#include "text/decoder.h"
#include "text/quote.h"
#include "text/utf8.h"

namespace tfeventd::text {
namespace {

using namespace std::string_view_literals;

std::string decoded(std::string_view bytes) {
  return Decoder().decode(bytes, true);
}

TEST(Decoder, ReadsInputsShorterThanItsHead) {
  for (const std::string_view utf8 : {"", "a", "a\n", "\uFEFF"}) EXPECT_EQ(decoded(utf8), utf8);
  for (const std::string_view mark : {"\xFF\xFE", "\xFE\xFF"}) EXPECT_EQ(decoded(mark), "\uFEFF");
}

TEST(Decoder, KnowsEachEncodingWithAndWithoutAMark) {
  for (const std::string_view bytes :
       {"ab"sv, "a\0b\0"sv, "\0a\0b"sv, "a\0\0\0b\0\0\0"sv, "\0\0\0a\0\0\0b"sv}) {
    EXPECT_EQ(decoded(bytes), "ab");
  }
  for (const std::string_view bytes :
       {"\xFF\xFE\x2D\x8A"sv, "\xFE\xFF\x8A\x2D"sv, "\xFF\xFE\0\0\x2D\x8A\0\0"sv,
        "\0\0\xFE\xFF\0\0\x8A\x2D"sv}) {
    EXPECT_EQ(decoded(bytes), "\uFEFF設");
  }
}

TEST(Decoder, HoldsBackOnlyAnUnfinishedCharacter) {
  Decoder decoder;
  EXPECT_EQ(decoder.decode("a\0\n\0"sv, false), "a\n");
  EXPECT_EQ(decoder.decode("b\0\x3D\xD8\0"sv, false), "b");
  EXPECT_EQ(decoder.decode("\xDE\n"sv, false), "😀");
  EXPECT_EQ(decoder.decode("", true), "\xFF");
}

TEST(Decoder, ABadCharacterSpoilsNothingAfterIt) {
  EXPECT_EQ(decoded("x\0\n\0\x3D\xD8\n\0y\0"sv), "x\n\xFF\ny");
  EXPECT_EQ(decoded("\0\0\0x\0\x11\0\0\0\0\0\n"sv), "x\xFF\n");
  EXPECT_EQ(decoded("x\xE9\ny"), "x\xE9\ny");
}

TEST(Decoder, ABadCharacterDoesNotHoldBackItsLine) {
  for (const std::string_view line : {"caf\xE9\n", "caf\xF0\r", "caf\xF0\x9F\n"}) {
    EXPECT_EQ(Decoder().decode(line, false), line);
  }
  EXPECT_EQ(Decoder().decode("\xFF\xFE\x3D\xD8\n\0"sv, false), "\uFEFF\xFF\n");
}

TEST(Printable, EscapesWhatCouldForgeALineOrTurnTextAround) {
  for (const char32_t code : {0x2028, 0x2029, 0x202a, 0x202e, 0x2066, 0x2069, 0x200e, 0x200f}) {
    const std::string character{'\xe2', static_cast<char>(0x80 | (code >> 6 & 63)),
                                static_cast<char>(0x80 | (code & 63))};
    EXPECT_EQ(printable(character).size(), 12U);
    EXPECT_FALSE(has_control(character));  // A run may still have it in its name.
  }
  EXPECT_EQ(printable("a\0\x1f\x7f\xc2\x9f\xff\xd8\x9c"sv), R"(a\x00\x1f\x7f\xc2\x9f\xff\xd8\x9c)");
  EXPECT_EQ(printable(" ~\u00a0שלום\u200d\u2027\u202f😀"), " ~\u00a0שלום\u200d\u2027\u202f😀");
  EXPECT_TRUE(has_control("a\xc2\x9b"));
}

TEST(Utf8, IsAsStrictAsProtobuf) {
  for (const std::string good : {"a", "é", "\uD7FF", "\uFFFF", "\U0010FFFF"}) {
    EXPECT_EQ(utf8_character_bytes(good + "a\xFF"), good.size()) << good;
    EXPECT_TRUE(is_utf8("train/loss" + good)) << good;
  }
  for (const std::string bad : {"\x80", "\xC0\x80", "\xE0\x9F\xBF", "\xED\xA0\x80", "\xE2\x82",
                                "\xF0\x8F\xBF\xBF", "\xF4\x90\x80\x80", "\xFF"}) {
    EXPECT_EQ(utf8_character_bytes(bad), 0U);
    EXPECT_FALSE(is_utf8("train/loss" + bad));
    EXPECT_FALSE(is_utf8(bad + "train/loss"));
  }
}

}  // namespace
}  // namespace tfeventd::text
