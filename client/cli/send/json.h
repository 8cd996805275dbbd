#pragma once

#include <string>
#include <string_view>

#include "cli/send/line_reader.h"
#include "cli/send/row_reader.h"

namespace tfeventd::cli {

// Whether a trimmed line starts an object or a list. "[INFO] starting" does neither.
bool starts_json(std::string_view line);

// The message for a line among JSON that is something else.
std::string not_an_object(std::string_view line);

// Reads to the end of the input: an object on each line or, if the first line leaves one open,
// documents of any length. An object is a row, unless it holds a list of rows.
void read_json(Line first, LineReader& lines, RowReader& rows, LineReport& report);

}  // namespace tfeventd::cli
