#pragma once

#include <iconv.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cli/send/line_report.h"
#include "record/record_reader.h"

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
  LineReader(record::Source source, const LineReport& report)
      : source_(std::move(source)), report_(report) {}

  std::optional<Line> next();

  // Makes `line` the next one.
  void put_back(Line line) { put_back_.push_back(std::move(line)); }

  // The text that has arrived beyond the latest line.
  std::string_view ahead() const { return std::string_view(text_).substr(begin_); }

 private:
  bool fill();
  bool read();
  void detect_encoding();
  void convert();

  record::Source source_;
  const LineReport& report_;
  std::vector<char> chunk_ = std::vector<char>(256 << 10);
  std::string raw_;  // Read and not yet converted.
  std::string text_;
  size_t begin_ = 0;
  bool ended_ = false;
  size_t unit_bytes_ = 0;  // Of the encoding; 0 until it is known.
  std::unique_ptr<void, int (*)(iconv_t)> converter_{nullptr, ::iconv_close};
  uint64_t number_ = 0;
  std::string_view last_break_;
  std::vector<Line> put_back_;
};

// Without the white space around it, no-break spaces included.
std::string_view trimmed(std::string_view text);

// A blank line, a comment or a Markdown fence.
bool is_remark(std::string_view line);

}  // namespace tfeventd::cli
