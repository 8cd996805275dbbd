#pragma once

#include <string>
#include <string_view>

#include "cli/send/line_reader.h"
#include "cli/send/row_reader.h"

namespace tfeventd::cli {

// Reads to the end of the input. Each line is an object, and its keys name the cells of one row.
void read_json_lines(LineReader& lines, RowReader& rows, const LineReport& report);

// The message for a line among JSON lines that is something else.
std::string not_an_object(std::string_view line);

}  // namespace tfeventd::cli
