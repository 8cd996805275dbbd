#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cli/send/line_report.h"
#include "record/record_reader.h"
#include "text/decoder.h"

namespace tfeventd::cli {

struct Line {
  std::string text;
  uint64_t number = 0;
  // The line end before it. A line cannot know its own: an LF after its CR may not have arrived.
  std::string_view break_before;
};

// Splits UTF-8, UTF-16 or UTF-32 at LF, CRLF or CR, into lines of UTF-8. It never waits for more
// than the line that it is asked for.
class LineReader {
 public:
  LineReader(record::Source source, LineReport& report)
      : source_(std::move(source)), report_(report) {}

  std::optional<Line> next();

  // Makes `line` the next one.
  void put_back(Line line) { put_back_.push_back(std::move(line)); }

  // The text that has arrived beyond the latest line.
  std::string_view ahead() const { return std::string_view(text_).substr(begin_); }

 private:
  bool fill();
  std::string_view read(size_t at_least);

  record::Source source_;
  LineReport& report_;
  std::vector<char> chunk_ = std::vector<char>(256 << 10);
  text::Decoder decoder_;
  std::string text_;
  size_t begin_ = 0;
  bool started_ = false;
  bool ended_ = false;
  uint64_t number_ = 0;
  std::string_view last_break_;
  std::vector<Line> put_back_;
};

// Without the white space around it, no-break spaces included.
std::string_view trimmed(std::string_view text);

// A blank line, a comment or a Markdown fence.
bool is_remark(std::string_view line);

}  // namespace tfeventd::cli
