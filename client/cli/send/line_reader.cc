#include "cli/send/line_reader.h"

#include <algorithm>
#include <array>
#include <cerrno>

#include "text/quote.h"

namespace tfeventd::cli {
namespace {

using namespace std::string_view_literals;

constexpr size_t kMaxLineBytes = 16 << 20;
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

// How inputs start, with '?' for any byte but 0. Without a mark, ASCII's zero bytes give it away.
struct WideEncoding {
  std::string_view start;
  const char* name;
  size_t unit_bytes;
};
constexpr std::array<WideEncoding, 8> kWideEncodings{{
    {"\xFF\xFE\0\0"sv, "UTF-32LE", 4},
    {"\0\0\xFE\xFF"sv, "UTF-32BE", 4},
    {"\xFF\xFE"sv, "UTF-16LE", 2},
    {"\xFE\xFF"sv, "UTF-16BE", 2},
    {"?\0\0\0"sv, "UTF-32LE", 4},
    {"\0\0\0?"sv, "UTF-32BE", 4},
    {"?\0?\0"sv, "UTF-16LE", 2},
    {"\0?\0?"sv, "UTF-16BE", 2},
}};

constexpr std::array<std::pair<std::string_view, const char*>, 4> kOtherFormats{{
    {"PK\3\4"sv, "this is a workbook or a ZIP archive: save the sheet as CSV"},
    {"\xD0\xCF\x11\xE0"sv, "this is an Excel workbook: save the sheet as CSV"},
    {"\x1F\x8B"sv, "this is compressed: pipe it through zcat"},
    {"?\0\0\0\0\0\0\0"sv, "this is not text: for an event file, use `tfeventctl import`"},
}};

bool starts_like(std::string_view bytes, std::string_view pattern) {
  return std::ranges::equal(bytes.substr(0, pattern.size()), pattern, [](char byte, char wanted) {
    return wanted == '?' ? byte != '\0' : byte == wanted;
  });
}

}  // namespace

std::optional<Line> LineReader::next() {
  if (!put_back_.empty()) {
    Line line = std::move(put_back_.back());
    put_back_.pop_back();
    return line;
  }
  if (ahead().empty() && !fill()) return std::nullopt;
  if (last_break_ == "\r" && ahead().front() == '\n') {
    last_break_ = "\r\n";
    ++begin_;
  }
  Line line{.number = ++number_, .break_before = last_break_};
  bool too_long = false;
  for (last_break_ = ""; last_break_.empty() && (!ahead().empty() || fill());) {
    const std::string_view rest = ahead();
    const auto end = std::ranges::find_if(rest, [](char c) { return c == '\n' || c == '\r'; });
    const auto size = static_cast<size_t>(end - rest.begin());
    too_long = too_long || line.text.size() + size > kMaxLineBytes;
    if (!too_long) line.text += rest.substr(0, size);
    if (end != rest.end()) last_break_ = *end == '\n' ? "\n" : "\r";
    begin_ += size + last_break_.size();
  }
  if (too_long) {
    report_.error(line.number, "the line is longer than " + text::bytes_in_words(kMaxLineBytes));
    line.text.clear();
  }
  // On any line, since files get concatenated.
  if (line.text.starts_with(kByteOrderMark)) line.text.erase(0, kByteOrderMark.size());
  return line;
}

// Replaces the text, all of which has been used. False at the end of the input.
bool LineReader::fill() {
  text_.clear();
  begin_ = 0;
  while (text_.empty() && !ended_) {
    read();
    if (unit_bytes_ == 0) detect_encoding();
    if (converter_) {
      convert();
    } else {
      text_.swap(raw_);
    }
  }
  return !text_.empty();
}

bool LineReader::read() {
  const size_t got = ended_ ? 0 : source_(chunk_);
  raw_.append(chunk_.data(), got);
  ended_ = got == 0;
  return !ended_;
}

void LineReader::detect_encoding() {
  while (raw_.size() < 4 && read()) {
  }
  for (const auto& [start, remedy] : kOtherFormats) {
    if (starts_like(raw_, start)) report_.fail(1, remedy);
  }
  unit_bytes_ = 1;
  for (const WideEncoding& encoding : kWideEncodings) {
    if (!starts_like(raw_, encoding.start)) continue;
    iconv_t converter = ::iconv_open("UTF-8", encoding.name);
    if (reinterpret_cast<intptr_t>(converter) == -1) {
      report_.fail(1, std::string("this system cannot read ") + encoding.name + ": save as UTF-8");
    }
    converter_.reset(converter);
    unit_bytes_ = encoding.unit_bytes;
    return;
  }
}

void LineReader::convert() {
  text_.resize(2 * raw_.size());
  char* in = raw_.data();
  char* out = text_.data();
  size_t in_left = raw_.size();
  size_t out_left = text_.size();
  while (in_left > 0 && ::iconv(converter_.get(), &in, &in_left, &out, &out_left) == SIZE_MAX) {
    if (errno == EINVAL && !ended_) break;  // The rest of the character is still to come.
    // A byte that is never UTF-8 makes this one line bad.
    *out++ = '\xFF';
    --out_left;
    const size_t skipped = std::min(unit_bytes_, in_left);
    in += skipped;
    in_left -= skipped;
  }
  text_.resize(text_.size() - out_left);
  raw_.erase(0, raw_.size() - in_left);
}

std::string_view trimmed(std::string_view text) {
  for (size_t before = 0; before != text.size();) {
    before = text.size();
    for (const std::string_view space : {" "sv, "\t"sv, "\u00A0"sv, "\u3000"sv}) {
      if (text.starts_with(space)) text.remove_prefix(space.size());
      if (text.ends_with(space)) text.remove_suffix(space.size());
    }
  }
  return text;
}

bool is_remark(std::string_view line) {
  line = trimmed(line);
  return line.empty() || line.starts_with('#') || line.starts_with("//") || line.starts_with("```");
}

}  // namespace tfeventd::cli
