#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tfeventd::cli {

// Spells rows as CSV, as JSON lines, or rounded and with tabs for AlignedRows. A row is start(0), a
// cell, start(1), a cell and so on, and then end().
class RowFormat {
 public:
  enum class Style { kCsv, kJson, kTable };

  // By its name on the command line.
  static Style style_named(std::string_view name);

  // For a `terminal`, controls in text are escaped.
  RowFormat(Style style, bool terminal, const std::vector<std::string>& columns);

  const std::string& header() const { return header_; }
  const std::string& start(size_t column) const { return starts_[column]; }
  std::string_view end() const { return json_ ? "}\n" : "\n"; }

  std::string text(std::string_view text) const;
  std::string name(std::string_view name) const;  // A table cuts a very long one.
  std::string_view nothing() const { return json_ ? "null" : table_ ? "-" : ""; }
  static std::string_view truth(bool truth) { return truth ? "true" : "false"; }

  // But for a table, the shortest digits that read back as the same double, which is what
  // TensorBoard serves.
  void append_real(std::string& out, double number) const;

  // These write into memory that has room, and return the end.
  static constexpr size_t kNumberBytes = 32;
  char* put_real(char* out, double number) const;
  char* put_time(char* out, double wall_time) const;
  static char* put_integer(char* out, int64_t number);
  static char* put(char* out, std::string_view text) {
    for (const char letter : text) *out++ = letter;
    return out;
  }

 private:
  bool json_;
  bool table_;
  bool terminal_;
  std::string header_;
  std::vector<std::string> starts_;
};

}  // namespace tfeventd::cli
