#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "cli/send/columns.h"
#include "cli/send/line_report.h"
#include "cli/send/number_reader.h"
#include "cli/send/points.h"

namespace tfeventd::cli {

struct Cell {
  std::string text;
  bool typed = false;   // A JSON number, whose spelling is in no doubt.
  bool listed = false;  // It was a JSON list, or the only element of one.
};

// Turns rows into points, whichever format they came in.
class RowReader {
 public:
  RowReader(const ReadingOptions& options, const PointSink& sink, LineReport& report)
      : options_(options), sink_(sink), report_(report), numbers_(options.decimal) {}

  const ReadingOptions& options() const { return options_; }
  const Columns& columns() const { return columns_; }
  NumberReader& numbers() { return numbers_; }

  // For the rows that follow. Throws BadLine.
  void set_names(std::vector<std::string> names);

  // Learns the decimal mark from a row without reading it.
  void study(const std::vector<Cell>& row);

  // Cells that `row` lacks at its end are empty. A bad value is reported and costs only itself; a
  // bad step or time throws BadLine.
  void read(const std::vector<Cell>& row, uint64_t line);

  // The step of the next row, where rows are counted.
  int64_t next_row() const { return next_row_; }
  void set_next_row(int64_t step) { next_row_ = step; }

  uint64_t points() const { return points_; }
  bool skipped_text() const { return skipped_text_; }

 private:
  // What a tag has held so far.
  struct Held {
    bool number = false;
    bool bare_number = false;  // One that was in no list.
    uint64_t first_text_line = 0;
    bool list = false;  // Of several elements or none, where it has had no bare number.
  };

  std::optional<double> number_in(const Cell& cell);
  int64_t step_in(const Cell& cell, uint64_t line);
  static std::optional<double> wall_time_in(const Cell& cell);
  void read_value(const Cell& cell, Point point, uint64_t line);
  void warn_once(const std::string& key, uint64_t line, const std::string& message);

  const ReadingOptions& options_;
  const PointSink& sink_;
  LineReport& report_;
  NumberReader numbers_;
  Columns columns_;
  uint64_t points_ = 0;
  int64_t next_row_ = 0;
  bool skipped_text_ = false;
  std::unordered_map<size_t, Held> held_;  // By the tag's hash, since tags may be many and long.
  std::set<std::string> warned_;
};

}  // namespace tfeventd::cli
