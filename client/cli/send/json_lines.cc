#include "cli/send/json_lines.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "text/quote.h"
#include "text/utf8.h"

namespace tfeventd::cli {
namespace {

using Json = nlohmann::json;

constexpr int kMaxDepth = 32;

// Python writes NaN and Infinity bare, and printf and bc write nan, inf, 007 and .5. None is JSON,
// but each can mean only one number.
std::string with_loose_numbers_quoted(std::string_view line) {
  std::string out;
  while (!line.empty()) {
    size_t size = 1;
    if (line[0] == '"') {
      while (size < line.size() && line[size] != '"') size += line[size] == '\\' ? 2 : 1;
      ++size;
    } else {
      size = std::max<size_t>(line.find_first_of("\"{}[]:, \t"), 1);
    }
    const std::string_view token = line.substr(0, size);
    const char* quote = plain_number(token) && !Json::accept(token) ? "\"" : "";
    out.append(quote).append(token).append(quote);
    line.remove_prefix(token.size());
  }
  return out;
}

Json parse_object(std::string_view line) {
  if (!line.starts_with('{')) throw BadLine(not_an_object(line));
  // The parser takes a zero byte for the end, and would ignore what follows.
  if (line.find('\0') != std::string_view::npos) throw BadLine("the line holds a zero byte");
  Json object = Json::parse(line, nullptr, false);
  if (!object.is_discarded()) return object;
  if (!text::is_utf8(line)) throw BadLine("the line is not UTF-8: save the file as UTF-8");
  try {
    return Json::parse(with_loose_numbers_quoted(line));
  } catch (const Json::exception& failure) {
    const std::string_view cause = failure.what();
    const size_t start = cause.find(" - ");  // Before it stands a position in the changed line.
    throw BadLine(text::quote(line) + " is not JSON: " +
                  std::string(cause.substr(start == std::string_view::npos ? 0 : start + 3, 200)));
  }
}

struct Row {
  std::vector<std::string> names;
  std::vector<Cell> cells;

  // {"train": {"loss": 1}} has the name "train/loss".
  void add(const std::string& name, const Json& value, int depth) {
    if (depth > kMaxDepth) throw BadLine("the object is nested over 32 levels deep");
    if (value.is_object()) {
      const std::string prefix = depth == 0 ? "" : name + '/';
      for (const auto& [key, member] : value.items()) add(prefix + key, member, depth + 1);
    } else if (value.is_array() && value.size() == 1) {
      add(name, value[0], depth + 1);  // R writes every number as an array.
    } else {
      names.push_back(name);
      cells.push_back({value.is_string()  ? value.get<std::string>()
                       : value.is_array() ? "[...]"
                       : value.is_null()  ? ""
                                          : value.dump(),
                       value.is_number()});
    }
  }
};

}  // namespace

void read_json_lines(LineReader& lines, RowReader& rows, const LineReport& report) {
  while (const std::optional<Line> line = lines.next()) {
    if (is_remark(line->text)) continue;
    try {
      Row row;
      row.add("", parse_object(trimmed(line->text)), 0);
      rows.set_names(std::move(row.names));
      rows.read(row.cells, line->number);
    } catch (const BadLine& failure) {
      report.error(line->number, failure.what());
    }
  }
}

std::string not_an_object(std::string_view line) {
  return text::quote(line) + R"( is not a JSON object like {"step": 1, "loss": 0.5})";
}

}  // namespace tfeventd::cli
