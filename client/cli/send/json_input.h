#pragma once

#include <algorithm>
#include <string>
#include <string_view>

#include "cli/send/line_reader.h"
#include "cli/send/number_reader.h"

namespace tfeventd::cli {

// Lines as a stream for RapidJSON's parser, which it lets go on after a mistake. Unless documents
// span lines, the stream ends with each line.
class JsonInput {
 public:
  JsonInput(LineReader& lines, bool spans_lines) : lines_(lines), spans_lines_(spans_lines) {}

  // Passes over remarks. False at the end of the input.
  bool next_line() {
    std::optional<Line> next = lines_.next();
    while (next && is_remark(next->text)) next = lines_.next();
    if (!next) return false;
    line_ = std::move(*next);
    text_ = trimmed(line_.text);
    indent_ = static_cast<size_t>(text_.data() - line_.text.data());
    rest_ = ended_text_.assign(text_) += '\n';
    token_ = {};
    return true;
  }

  uint64_t line() const { return line_.number; }
  size_t column() const { return indent_ + ended_text_.size() - rest_.size(); }
  std::string_view text() const { return text_; }
  std::string_view token() const { return token_; }  // What the parser has left of it.

  // Python writes NaN and Infinity, and printf and bc write nan, inf, 007 and .5. None is JSON, but
  // each can mean only one number. So the parser gets 0 for every number, and this is the real one.
  std::string_view number() const { return word_; }

  // Skips from `depth` to the next value at the depth `kept`, and opens the objects and the list
  // around that again, for a new parser. False if the stream ends first.
  bool skip_value(size_t depth, size_t kept, bool in_list, size_t start_column) {
    for (; !token_.empty() || next_token(); token_ = {}) {
      const char mark = token_.size() == 1 ? token_[0] : ' ';
      const bool opens = mark == '{' || mark == '[';
      // A row that was cut short never closes, but the next starts a line no further to the right.
      if (mark == '{' && column() == indent_ + 1 && column() <= start_column) depth = kept;
      if (depth > kept) {
        depth = opens ? depth + 1 : depth - (mark == '}' || mark == ']');
      } else if (opens || mark == ',' || mark == (in_list ? ']' : '}')) {
        reopened_.clear();
        while (--depth > 0) reopened_ += R"({"":)";
        reopened_ += in_list ? "[" : opens ? R"({"":)" : "{";
        token_ = reopened_ += mark == ',' ? ' ' : mark;
        return true;
      }
    }
    return false;
  }

  // NOLINTBEGIN(readability-identifier-naming): RapidJSON calls these, the last three never.
  using Ch = char;
  char Peek() { return token_.empty() && !next_token() ? '\0' : token_[0]; }
  char Take() {
    const char taken = Peek();
    token_.remove_prefix(token_.empty() ? 0 : 1);
    return taken;
  }
  size_t Tell() const { return column(); }
  static char* PutBegin() { return nullptr; }
  static void Put(char /*byte*/) {}
  static size_t PutEnd(char* /*begin*/) { return 0; }
  // NOLINTEND(readability-identifier-naming)

 private:
  // A string, a word, or any other character.
  bool next_token() {
    if (rest_.empty() && !(spans_lines_ && next_line())) return false;
    const size_t word_bytes = rest_.find_first_of("\",: {}[]\t\n");
    size_t size = std::max<size_t>(word_bytes, 1);
    if (rest_[0] == '"') {
      while (size < rest_.size() && rest_[size] != '"') size += rest_[size] == '\\' ? 2 : 1;
      ++size;
    }
    token_ = rest_.substr(0, size);
    rest_.remove_prefix(token_.size());
    if (word_bytes > 0) word_ = token_;
    if (word_bytes > 0 && plain_number(word_)) token_ = "0";
    return true;
  }

  LineReader& lines_;
  const bool spans_lines_;
  Line line_;
  size_t indent_ = 0;
  std::string ended_text_;  // With a line end, so that no token waits for the next line.
  std::string reopened_;
  std::string_view text_, rest_, token_, word_;
};

}  // namespace tfeventd::cli
