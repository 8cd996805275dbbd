#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "cli/export/exports.h"
#include "cli/row_format.h"
#include "reading/run_table.h"
#include "text/quote.h"

namespace tfeventd::cli {
namespace {

using reading::RunTable;

// Null where there is nothing to compare.
const HParamValue* sort_key(const RunTable::Row& row, size_t column) {
  const auto cell = row.cells.find(column);
  if (cell == row.cells.end()) return nullptr;
  const auto* number = std::get_if<double>(&cell->second.held);
  return number != nullptr && !std::isfinite(*number) ? nullptr : &cell->second;
}

// A run that diverged, or never got as far, is last in either direction.
void sort(RunTable& table, const std::string& name, bool descending) {
  if (name == "run") {
    std::ranges::sort(table.rows, {}, &RunTable::Row::run);
    if (descending) std::ranges::reverse(table.rows);
    return;
  }
  const auto found = std::ranges::find(table.columns, name);
  if (found == table.columns.end()) {
    throw std::runtime_error("there is no column " + text::quote(name) +
                             " to sort by: leave out --sort to see the columns");
  }
  const auto column = static_cast<size_t>(found - table.columns.begin());
  std::ranges::sort(table.rows, [&](const RunTable::Row& one, const RunTable::Row& other) {
    const HParamValue* a = sort_key(one, column);
    const HParamValue* b = sort_key(other, column);
    if (a == nullptr ? b == nullptr : b != nullptr && *a == *b) return one.run < other.run;
    if (a == nullptr || b == nullptr) return a != nullptr;
    return descending ? b->held < a->held : a->held < b->held;
  });
}

void append_cell(std::string& out, const HParamValue& cell, const RowFormat& format) {
  if (const auto* number = std::get_if<double>(&cell.held)) format.append_real(out, *number);
  if (const auto* truth = std::get_if<bool>(&cell.held)) out += RowFormat::truth(*truth);
  if (const auto* text = std::get_if<std::string>(&cell.held)) out += format.name(*text);
}

}  // namespace

void export_runs(const ExportCommand& command, const Source& source, Output& out) {
  RunTable table =
      reading::read_run_table(source.folders, source.choice, command.min_max, source.listener);
  if (command.sort) {
    sort(table, *command.sort, command.descending);
    // Their values are those of a training that was cut short.
    std::ranges::stable_partition(table.rows, std::not_fn(&RunTable::Row::has_died));
  }
  table.columns.insert(table.columns.begin(), "run");
  const RowFormat format(RowFormat::style_named(command.format), prints_to_terminal(),
                         table.columns);
  out.buffer() += format.header();
  for (const RunTable::Row& row : table.rows) {
    std::string& line = out.buffer().append(format.start(0)).append(format.name(row.run));
    for (size_t column = 1; column < table.columns.size(); ++column) {
      line += format.start(column);
      const auto cell = row.cells.find(column - 1);
      if (cell == row.cells.end()) line += format.nothing();
      if (cell != row.cells.end()) append_cell(line, cell->second, format);
    }
    line += format.end();
  }
}

}  // namespace tfeventd::cli
