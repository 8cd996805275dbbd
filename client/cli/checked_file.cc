#include "cli/checked_file.h"

#include "check/event_check.h"
#include "tfeventd/events.pb.h"

namespace tfeventd::cli {
namespace {

// Why the record would stop one of TensorBoard's loaders, if it would.
std::optional<std::string> problem_with(std::string_view payload, const reading::ListedFile& file) {
  static check::AudioTags audio_tags;
  if (check::is_plain_scalar(payload)) return std::nullopt;
  const std::string_view path = file.path.native();
  const std::string_view run = path.substr(0, path.rfind('/') + 1);
  return check::EventCheck{audio_tags, run}.event(record::Bytes(payload));
}

}  // namespace

std::optional<std::string_view> CheckedFile::next_event(pb::Event& event) {
  while (const auto payload = records_.next_record()) {
    try {
      const auto problem = problem_with(*payload, file_);
      if (!problem && event.ParseFromArray(payload->data(), static_cast<int>(payload->size()))) {
        return payload;
      }
      reject("the record is no Event that TensorBoard can read: " +
             problem.value_or("it is too long"));
    } catch (const std::bad_alloc&) {
      event = pb::Event();
      records_.reject_as_too_large();
    }
  }
  return std::nullopt;
}

}  // namespace tfeventd::cli
