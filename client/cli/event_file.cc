#include "cli/event_file.h"

#include <algorithm>
#include <cmath>
#include <system_error>

#include "tfeventd/events.pb.h"

namespace tfeventd::cli {
namespace {

using Kind = record::Item::Kind;

// Protobuf's C++ parser keeps a field of the wrong wire type as an unknown one. Rust's gives up.
bool has_mistyped_field(const google::protobuf::Message& message) {
  const auto& unknown = message.GetReflection()->GetUnknownFields(message);
  for (int i = 0; i < unknown.field_count(); ++i) {
    if (message.GetDescriptor()->FindFieldByNumber(unknown.field(i).number())) return true;
  }
  return false;
}

// Why the record would stop one of TensorBoard's loaders; null if it would not.
const char* parse_as_tensorboard(std::string_view payload, pb::Event& event) {
  if (!event.ParseFromArray(payload.data(), static_cast<int>(payload.size()))) {
    return "the record is no Event, or has text that is not UTF-8";
  }
  if (has_mistyped_field(event) || has_mistyped_field(event.summary()) ||
      std::ranges::any_of(event.summary().value(), has_mistyped_field)) {
    return "the record is no Event: a field has the wrong type";
  }
  if (!std::isfinite(event.wall_time())) return "the event's wall time is not finite";
  const bool uneven = std::ranges::any_of(event.summary().value(), [](const auto& value) {
    return value.histo().bucket_size() != value.histo().bucket_limit_size();
  });
  return uneven ? "a histogram's buckets and limits differ in number" : nullptr;
}

}  // namespace

EventFile::EventFile(const ListedFile& file, OnDamage on_damage, Report& report)
    : file_(file),
      on_damage_(on_damage),
      report_(report),
      reader_([this](std::span<char> into) { return read(into); }),
      unread_bytes_(file.bytes.value_or(UINT64_MAX)) {}

std::optional<std::string_view> EventFile::next_record() {
  try {
    for (record::Item item; (item = reader_.next()).kind != Kind::kEnd;) {
      offset_ = item.offset;
      if (item.kind == Kind::kRecord) return item.payload;
      report_damage(item);
    }
  } catch (const std::system_error& failure) {
    fail(failure.what());
  }
  return std::nullopt;
}

std::optional<std::string_view> EventFile::next_event(pb::Event& event) {
  while (const auto payload = next_record()) {
    const char* flaw = parse_as_tensorboard(*payload, event);
    if (flaw == nullptr) return payload;
    reject(flaw);
  }
  return std::nullopt;
}

void EventFile::reject(std::string_view cause) {
  fail(place() + std::string(cause) + "; skipped 1 record");
}

size_t EventFile::read(std::span<char> into) {
  if (!source_) source_ = record::file_source(file_.path);
  const size_t got = source_(into.first(std::min<uint64_t>(into.size(), unread_bytes_)));
  unread_bytes_ -= got;
  report_.advance(got);
  return got;
}

void EventFile::report_damage(const record::Item& item) {
  const bool torn = item.kind == Kind::kTornTail;
  const std::string message =
      place() +
      std::string(torn ? "torn tail: the file is truncated inside a record, by a crash or because "
                         "it is still being written"
                       : "corrupt: ") +
      std::string(item.damage) + "; skipped " + counted(item.size, "byte");
  if (!torn && item.size == file_.bytes) {
    fail(message + ", the whole file: it is no event file, or a compressed one");
  } else if (on_damage_ == OnDamage::kWarn) {
    report_.warn(message);
  } else {
    fail(message);
  }
}

void EventFile::fail(const std::string& message) {
  if (on_damage_ != OnDamage::kIgnore) report_.error(message);
}

std::string EventFile::place() const {
  return file_.path.native() + ": offset " + std::to_string(offset_) + ": ";
}

}  // namespace tfeventd::cli
