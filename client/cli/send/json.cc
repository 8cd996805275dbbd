#include "cli/send/json.h"

#include <rapidjson/error/en.h>
#include <rapidjson/reader.h>

#include <algorithm>
#include <utility>

#include "cli/send/json_input.h"
#include "text/quote.h"
#include "text/utf8.h"

namespace tfeventd::cli {
namespace {

constexpr size_t kMaxDepth = 32;
constexpr size_t kMaxValues = 1'000'000;
constexpr unsigned kFlags = rapidjson::kParseStopWhenDoneFlag |
                            rapidjson::kParseTrailingCommasFlag |
                            rapidjson::kParseNumbersAsStringsFlag;

struct Field {
  std::string name;  // {"train": {"loss": 1}} has the name "train/loss".
  Cell cell;
  std::vector<Cell> elements;  // If it is a list.
};

Cell nested() {
  return {.text = "[...]", .listed = true};
}

// What has been parsed of one row. Past a limit it throws BadLine.
struct Row {
  void count(const Cell& cell) {
    if (values++ > kMaxValues)
      throw BadLine("the object has over " + std::to_string(kMaxValues) +
                    " values: leave out its lists");
    value_bytes += cell.text.size();
    if (value_bytes > kMaxLineBytes)
      throw BadLine("the object is longer than " + text::bytes_in_words(kMaxLineBytes));
  }

  void add(Field field) {
    if (fields.size() == kMaxColumns) throw BadLine(too_many_columns());
    name_bytes += field.name.size();
    if (name_bytes > kMaxLineBytes) {
      throw BadLine("the line's tags are longer than " + text::bytes_in_words(kMaxLineBytes) +
                    " together: shorten the outer keys");
    }
    fields.push_back(std::move(field));
  }

  std::vector<std::string> sort_by_name() {
    std::ranges::sort(fields, {}, &Field::name);
    std::vector<std::string> names(fields.size());
    std::ranges::transform(fields, names.begin(), &Field::name);
    return names;
  }

  std::vector<Field> fields;
  size_t values = 0;
  size_t value_bytes = 0;
  size_t name_bytes = 0;
};

std::string not_json(const JsonInput& input, rapidjson::ParseErrorCode mistake) {
  if (!text::is_utf8(input.token())) return "the line is not UTF-8: save the file as UTF-8";
  if (input.token().starts_with('\0')) return "the line holds a zero byte";
  return text::quote(input.text()) + " is not JSON at column " + std::to_string(input.column()) +
         ": " +
         (mistake == rapidjson::kParseErrorNone ? "More follows its end."
                                                : rapidjson::GetParseError_En(mistake));
}

// Reads one document as RapidJSON parses it. A list that is in no other holds rows from its first
// object with a step on. Nothing beside the list has a say in that, since each row is logged as it
// ends, and the order of the keys must not matter.
class Document : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, Document> {
 public:
  Document(JsonInput& input, RowReader& rows, LineReport& report)
      : input_(input), rows_(rows), report_(report) {}

  void read(rapidjson::Reader& parser) {
    while (!parse(parser) && skip_bad_value()) {
    }
    if (!levels_.empty() && (had_rows_ || input_.line() != line_))
      report_.error(line_, "the document that starts here is cut short");
    if (had_rows_ && has_other_values_)
      report_.warn(line_, "only the document's list of rows is logged, and no value beside it");
    rows_.set_next_row(end_row_);
    if (!had_rows_ && !problem_.empty()) report_.error(line_, problem_);
    if (whole_) log(*whole_, line_, true);
  }

  // RapidJSON calls these.
  // NOLINTBEGIN(readability-identifier-naming, bugprone-derived-method-shadowing-base-method)
  bool StartObject() { return open(false); }
  bool StartArray() { return open(true); }
  bool EndObject(size_t /*members*/) { return close(); }
  bool EndArray(size_t /*elements*/) { return close(); }
  bool Null() { return value({}); }
  bool Bool(bool truth) { return value({truth ? "true" : "false"}); }
  bool String(const char* text, size_t size, bool /*copy*/) { return value({{text, size}}); }
  bool RawNumber(const char* /*text*/, size_t /*size*/, bool /*copy*/) {
    return value({.text = std::string(input_.number()), .typed = true});
  }
  bool Key(const char* text, size_t size, bool /*copy*/) {
    name_.assign(levels_.back().name).append(text, size);
    if (row()) check_tag_length(name_);
    return true;
  }
  // NOLINTEND(readability-identifier-naming, bugprone-derived-method-shadowing-base-method)

 private:
  // An open object or list.
  struct Level {
    bool is_list = false;
    uint64_t line = 0;
    size_t column = 0;
    bool makes_fields = false;  // Of a list, only the first element does.
    std::string name;
    size_t first_field = 0;
    std::vector<Cell> elements;
  };

  std::optional<Row>& row() { return element_ ? element_ : whole_; }
  bool is_between_rows() const { return in_rows_ && levels_.size() == list_depth_; }

  // Whether the value that starts makes fields.
  bool take(Level& parent, const Cell& cell) {
    if (!row()) return false;
    row()->count(cell);
    if (parent.is_list) parent.elements.push_back(cell);
    return parent.makes_fields && parent.elements.size() <= 1;
  }

  bool value(Cell cell) {
    if (is_between_rows()) throw BadLine(not_an_object(cell.text));
    has_other_values_ = has_other_values_ || (!element_ && !in_rows_);
    if (!take(levels_.back(), cell)) return true;
    cell.listed = levels_.back().is_list;
    row()->add({name_, std::move(cell)});
    return true;
  }

  bool open(bool is_list) {
    const size_t depth = levels_.size();
    levels_.push_back({is_list, input_.line(), input_.column()});
    if (depth > kMaxDepth)
      throw BadLine("the object is nested over " + std::to_string(kMaxDepth) + " levels deep");
    if (is_list && list_depth_ == 0) list_depth_ = depth + 1;
    if (list_depth_ == 1) start_rows();
    Level& level = levels_.back();
    if (!is_list && depth == list_depth_) {
      if (depth > 0) element_.emplace();
      level.makes_fields = true;
    } else if (depth > 0 && take(levels_[depth - 1], nested())) {
      level.makes_fields = true;
      level.name = is_list ? name_ : name_ + '/';
      level.first_field = row()->fields.size();
    }
    return true;
  }

  bool close() {
    Level level = std::move(levels_.back());
    levels_.pop_back();
    if (levels_.size() < list_depth_) {
      list_depth_ = 0;
      in_rows_ = false;
      rows_.set_next_row(first_row_);
    } else if (levels_.size() == list_depth_ && element_) {
      end_element(*std::exchange(element_, std::nullopt), level.line);
    } else if (is_between_rows()) {
      report_.error(level.line, not_an_object(nested().text));
    }
    // A list of one element stands for that, since R writes every number so.
    if (level.is_list && level.elements.size() != 1 && level.makes_fields && row()) {
      row()->fields.resize(level.first_field);
      row()->add({level.name, nested(), std::move(level.elements)});
    }
    return true;
  }

  void start_rows() {
    in_rows_ = had_rows_ = true;
    whole_.reset();
  }

  void end_element(Row element, uint64_t line) {
    if (in_rows_ || rows_.options().row_as_step ||
        has_step_column(element.sort_by_name(), rows_.options())) {
      log(element, line, false);
      end_row_ = std::max(end_row_, rows_.next_row());
      return start_rows();
    }
    has_other_values_ = true;
    if (!take(levels_.back(), nested())) return;
    for (Field& field : element.fields)
      whole_->add({levels_.back().name + '/' + field.name, std::move(field.cell)});
  }

  // An object of equally long lists, such as Keras's history, may be a table.
  void log(Row& row, uint64_t line, bool may_be_table) {
    const size_t length = may_be_table && !row.fields.empty() ? row.fields[0].elements.size() : 0;
    const auto is_column = [&](const Field& field) { return field.elements.size() == length; };
    const bool is_table = length > 0 && std::ranges::all_of(row.fields, is_column);
    try {
      rows_.set_names(row.sort_by_name());
    } catch (const BadLine& failure) {
      return report_.error(line, failure.what());
    }
    std::vector<Cell> cells(row.fields.size());
    for (size_t i = 0; i < (is_table ? length : 1); ++i) {
      std::ranges::transform(row.fields, cells.begin(), [&](Field& field) {
        return std::move(is_table ? field.elements[i] : field.cell);
      });
      try {
        rows_.read(cells, line);
      } catch (const BadLine& failure) {
        report_.error(line, failure.what());
      }
    }
  }

  // False after a mistake, which costs its element of a list, and the document's own values.
  bool parse(rapidjson::Reader& parser) {
    try {
      const rapidjson::ParseErrorCode mistake = parser.Parse<kFlags>(input_, *this).Code();
      if (mistake == rapidjson::kParseErrorNone && input_.Peek() == '\n') return true;
      // Between rows, a missing comma does no harm, and read() reports a missing end.
      if (!is_between_rows() || !(input_.token().empty() || input_.token() == "{"))
        fail(not_json(input_, mistake));
    } catch (const BadLine& failure) {
      if (element_ || in_rows_) {
        fail(failure.what());
      } else {
        if (whole_) problem_ = failure.what();
        has_other_values_ = true;
      }
    }
    whole_.reset();
    element_.reset();
    return false;
  }

  // A line gets one message, unless it has several rows.
  void fail(const std::string& message) {
    if (std::exchange(failed_line_, input_.line()) != input_.line() || in_rows_)
      report_.error(input_.line(), message);
  }

  bool skip_bad_value() {
    const size_t depth = levels_.size();
    const size_t kept = list_depth_ != 0 ? list_depth_ : std::min(depth, kMaxDepth);
    const size_t column = list_depth_ != 0 && depth > kept ? levels_[kept].column : 0;
    if (depth == 0 || !input_.skip_value(depth, kept, list_depth_ != 0, column)) return false;
    levels_.clear();
    list_depth_ = 0;
    return true;
  }

  JsonInput& input_;
  RowReader& rows_;
  LineReport& report_;
  const uint64_t line_ = input_.line();
  uint64_t failed_line_ = 0;
  std::string problem_;  // The limit that the document's own values are over.
  std::vector<Level> levels_;
  size_t list_depth_ = 0;  // Inside the outermost list; 0 if none is open.
  std::string name_;
  std::optional<Row> whole_ = Row();  // While the document may be a row itself.
  std::optional<Row> element_;        // The open object of the outermost list.
  bool in_rows_ = false;
  bool had_rows_ = false;
  bool has_other_values_ = false;
  const int64_t first_row_ = rows_.next_row();  // Each list's rows are counted from here.
  int64_t end_row_ = first_row_;
};

// A line of JSON lines that was cut short is followed by a whole object, and by nothing else.
bool opens_document(std::string_view first, LineReader& lines) {
  if (first == "{" || first.ends_with('[')) return true;
  if (first.starts_with('[') && (first.ends_with(',') || first.ends_with('}'))) return true;
  if (!first.ends_with('{') && !first.ends_with(',')) return false;
  const std::optional<Line> next = lines.next();
  if (!next) return false;
  lines.put_back(*next);
  return !next->text.starts_with('{') || trimmed(next->text).ends_with(',') ||
         std::ranges::count(next->text, ']') > std::ranges::count(next->text, '[');
}

}  // namespace

bool starts_json(std::string_view line) {
  if (!line.starts_with('[')) return line.starts_with('{');
  line = trimmed(line.substr(1));
  return line.empty() || line.starts_with('[') || line.starts_with('{');
}

std::string not_an_object(std::string_view line) {
  return text::quote(line) + R"( is not a JSON object like {"step": 1, "loss": 0.5})";
}

void read_json(Line first, LineReader& lines, RowReader& rows, LineReport& report) {
  JsonInput input(lines, opens_document(trimmed(first.text), lines));
  lines.put_back(std::move(first));
  rapidjson::Reader parser;
  while (input.next_line()) {
    if (starts_json(input.text())) {
      Document(input, rows, report).read(parser);
    } else {
      report.error(input.line(), not_an_object(input.text()));
    }
  }
}

}  // namespace tfeventd::cli
