#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "cli/log_directory.h"
#include "cli/report.h"
#include "record/record_reader.h"

namespace tfeventd::pb {
class Event;
}

namespace tfeventd::cli {

// Gives the good records of a file and reports everything else in it, with offsets. It reads no
// further than the file reached when it was listed, so that a growing file has an end.
class EventFile {
 public:
  enum class OnDamage {
    kWarn,
    kFail,
    kIgnore,  // For a file that will be read again.
  };

  EventFile(const ListedFile& file, OnDamage on_damage, Report& report);

  // Valid until the next call.
  std::optional<std::string_view> next_record();

  // The next record that TensorBoard can read, which is also parsed into `event`.
  std::optional<std::string_view> next_event(pb::Event& event);

  // Reports an error about the latest record.
  void reject(std::string_view cause);

 private:
  size_t read(std::span<char> into);
  void report_damage(const record::Item& item);
  void fail(const std::string& message);
  std::string place() const;

  const ListedFile& file_;
  OnDamage on_damage_;
  Report& report_;
  record::Source source_;
  record::RecordReader reader_;
  uint64_t unread_bytes_;
  uint64_t offset_ = 0;
};

}  // namespace tfeventd::cli
