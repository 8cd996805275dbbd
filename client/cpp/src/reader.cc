#include <tfeventd/reader.h>

#include <algorithm>
#include <cstdio>
#include <map>
#include <unordered_set>

#include "reading/log_directory.h"
#include "reading/run_reader.h"
#include "reading/scalars.h"
#include "summary/message.h"
#include "summary/refusal.h"
#include "text/quote.h"

namespace tfeventd {

namespace fs = std::filesystem;
namespace schema = summary::schema;
using summary::Message;

namespace {

Metadata decode_metadata(const Message& proto) {
  const auto labels = proto.all_bytes(schema::metadata::kLabel);
  return {proto.string(schema::metadata::kDisplayName),
          proto.string(schema::metadata::kDescription),
          {labels.begin(), labels.end()}};
}

}  // namespace

// One pass through the files.
class Reader::Cursor {
 public:
  Cursor(fs::path path, ReaderOptions options)
      : path_(std::move(path)),
        options_(std::move(options)),
        listener_(reading::warning_listener([this](const std::string& message) { warn(message); })),
        run_(reading::list_run(path_)),
        stored_(run_, all_tags_, listener_) {}

  Cursor restarted() const { return {path_, options_}; }
  const fs::path& path() const { return path_; }

  std::optional<Value> next() {
    while (const reading::Reading* reading = stored_.next_value()) {
      if (std::optional<Value> value = readable(*reading, stored_)) return value;
    }
    return std::nullopt;
  }

  std::vector<reading::Curve> scalars() const {
    const reading::Folder* const folder = &run_;
    return std::move(reading::read_scalars({&folder, 1}, all_tags_, listener_)[0]);
  }

  RunOutcome outcome() const {
    const reading::Patterns none(std::vector<std::string>{});
    reading::RunReader reader(run_.name, none, listener_);
    reader.read(run_.event_files, {});
    reading::Ending ending = reader.ending();
    return {ending.state_at(reading::wall_time_now()), std::move(ending.cause)};
  }

  // For each tag its values that show, in order; nothing if the run lacks it.
  std::vector<std::optional<std::vector<Value>>> shown(const std::vector<std::string_view>& tags) {
    const reading::Patterns chosen(std::vector<std::string>(tags.begin(), tags.end()));
    reading::RunReader reader(run_.name, chosen, listener_);
    reader.read(run_.event_files, {});
    std::vector<std::vector<std::pair<reading::RunPoint, Value>>> found(tags.size());
    reader.replay([&](uint32_t /*job*/, std::span<const reading::RunPoint> points) {
      for (const reading::RunPoint& point : points) {
        const reading::Reading& reading = reader.events().readings()[point.place.value];
        for (size_t i = 0; i < tags.size(); ++i) {
          if (reading.series->tag != tags[i]) continue;
          std::optional<Value> value = readable(reading, reader.events());
          if (!value || !point.is_shown || value->kind() == Kind::kOther) continue;
          found[i].emplace_back(point, std::move(*value));
        }
      }
    });
    std::vector<std::optional<std::vector<Value>>> columns(tags.size());
    for (size_t i = 0; i < tags.size(); ++i) {
      if (reader.events().tags().find(tags[i]) == nullptr) continue;
      const auto is_earlier = [](const auto& a, const auto& b) {
        return a.first.comes_before(b.first);
      };
      if (!std::ranges::is_sorted(found[i], is_earlier)) std::ranges::sort(found[i], is_earlier);
      columns[i].emplace().reserve(found[i].size());
      for (auto& [point, value] : found[i]) columns[i]->push_back(std::move(value));
    }
    return columns;
  }

 private:
  void warn(const std::string& message) const {
    if (options_.on_warning) return options_.on_warning(message);
    std::fprintf(stderr, "tfeventd: %s\n", message.c_str());
  }

  std::optional<Value> readable(const reading::Reading& reading, reading::EventReader& from) {
    try {
      return value_of(reading);
    } catch (const summary::Malformed& error) {
      from.warn_once(*reading.series, reading.step, "cannot be read", error.what());
      return std::nullopt;
    }
  }

  Value value_of(const reading::Reading& reading) {
    const summary::StoredValue& stored = *reading.value;
    Value value;
    value.tag_ = stored.tag;
    value.step_ = reading.step;
    value.wall_time_ = reading.wall_time;
    value.serialized_ = stored.serialized;
    value.metadata_ = decode_metadata(Message(stored.metadata.value_or("")));
    const Metadata& first =
        first_metadata_.try_emplace(reading.series, value.metadata_).first->second;
    if (!stored.metadata) value.metadata_ = first;
    value.kind_ = reading::kind_of(stored).value_or(reading.series->kind);
    if (!reading.is_point() && value.kind_ != Kind::kHParams) value.kind_ = Kind::kOther;
    return value;
  }

  fs::path path_;
  ReaderOptions options_;
  const reading::Patterns all_tags_;
  const reading::Listener listener_;
  const reading::Folder run_;
  reading::ValueReader stored_;
  std::unordered_map<const reading::Series*, Metadata> first_metadata_;
};

Reader::Reader(const fs::path& path, ReaderOptions options)
    : cursor_(std::make_unique<Cursor>(path, std::move(options))) {}
Reader::Reader(Reader&& other) noexcept = default;
Reader& Reader::operator=(Reader&& other) noexcept = default;
Reader::~Reader() = default;

Reader::Cursor& Reader::cursor() const {
  if (!cursor_) throw Error(Error::Code::kClosed, "this reader was moved from");
  return *cursor_;
}

std::optional<Value> Reader::next() {
  return cursor().next();
}

RunOutcome Reader::outcome() const {
  return cursor().restarted().outcome();
}

std::vector<std::string> Reader::tags() const {
  std::vector<std::string> tags;
  std::unordered_set<std::string> seen;
  for (Cursor pass = cursor().restarted(); const auto value = pass.next();) {
    if (seen.insert(value->tag()).second) tags.push_back(value->tag());
  }
  return tags;
}

std::vector<std::pair<std::string, std::vector<Point<double>>>> Reader::scalars() const {
  std::vector<std::pair<std::string, std::vector<Point<double>>>> all;
  for (reading::Curve& curve : cursor().restarted().scalars()) {
    all.emplace_back(std::move(curve.tag), std::vector(curve.points.begin(), curve.points.end()));
    curve.points.clear();
  }
  return all;
}

std::vector<std::vector<Value>> Reader::rows(const std::vector<std::string_view>& tags) const {
  auto columns = cursor().restarted().shown(tags);
  for (size_t i = 0; i < tags.size(); ++i) {
    if (columns[i]) continue;
    summary::refuse(tags[i], "not in " + text::quote(cursor().path().string()) +
                                 ": tags() lists those that are");
  }

  // Where a step is repeated, each tag's first value goes with the others' first, and so on.
  std::vector<std::vector<Value>> rows(columns[0]->size());
  for (size_t i = 0; i < rows.size(); ++i) rows[i].push_back(std::move((*columns[0])[i]));
  for (size_t column = 1; column < columns.size(); ++column) {
    std::multimap<int64_t, Value> by_step;
    for (Value& value : *columns[column]) {
      const int64_t step = value.step();
      by_step.emplace(step, std::move(value));
    }
    for (auto& row : rows) {
      const auto match = by_step.lower_bound(row[0].step());
      if (match == by_step.end() || match->first != row[0].step()) continue;
      row.push_back(std::move(by_step.extract(match).mapped()));
    }
    std::erase_if(rows, [&](const auto& row) { return row.size() <= column; });
  }
  return rows;
}

}  // namespace tfeventd
