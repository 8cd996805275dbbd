#pragma once

#include <ranges>

#include "cli/output.h"
#include "cli/terminal.h"
#include "reading/copying/scratch_file.h"

namespace tfeventd::cli {

// Holds any number of rows back until the widths of their columns are known.
class AlignedRows {
 public:
  // Whole lines, with tabs between their cells.
  void add(std::string_view lines) {
    for (const auto& row : rows_in(lines)) alignment_.measure(row);
    held_.append(lines);
    sizes_.push_back(lines.size());
  }

  void print_to(Output& out) {
    uint64_t offset = 0;
    for (const size_t size : sizes_) {
      std::string lines(size, '\0');
      held_.read(std::exchange(offset, offset + size), lines);
      for (const auto& row : rows_in(lines)) out.buffer() += alignment_.line(row) + '\n';
    }
  }

 private:
  static Rows rows_in(std::string_view lines) {
    Rows rows;
    for (const auto line : std::views::split(lines, '\n')) {
      if (line.empty()) continue;
      auto& row = rows.emplace_back();
      for (const auto cell : std::views::split(line, '\t'))
        row.emplace_back(cell.begin(), cell.end());
    }
    return rows;
  }

  Alignment alignment_;
  reading::ScratchFile held_;
  std::vector<size_t> sizes_;  // Of what add() was given.
};

}  // namespace tfeventd::cli
