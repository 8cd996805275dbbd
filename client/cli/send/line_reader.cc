#include "cli/send/line_reader.h"

#include <algorithm>
#include <array>
#include <utility>

#include "cli/send/points.h"
#include "text/quote.h"

namespace tfeventd::cli {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

// How they start, with '?' for any byte but 0.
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
    const bool is_first = !std::exchange(started_, true);
    const std::string_view piece = read(is_first ? text::Decoder::kHeadBytes : 1);
    for (const auto& [pattern, remedy] : kOtherFormats) {
      if (is_first && starts_like(piece, pattern)) report_.fail(1, remedy);
    }
    text_ = decoder_.decode(piece, ended_);
  }
  return !text_.empty();
}

// Gives fewer bytes only at the end of the input.
std::string_view LineReader::read(size_t at_least) {
  size_t size = 0;
  while (size < at_least && !ended_) {
    const size_t got = source_(std::span(chunk_).subspan(size));
    size += got;
    ended_ = got == 0;
  }
  return {chunk_.data(), size};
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
