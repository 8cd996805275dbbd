#pragma once

#include <memory>

#include "check/event_check.h"
#include "reading/event_reader.h"

namespace tfeventd::reading {

// For one run: leaves out the events that would stop one of TensorBoard's loaders.
inline Check loader_check() {
  return [audio_tags = std::make_shared<check::AudioTags>()](std::string_view event) {
    std::optional<std::string> problem;
    if (!check::is_plain_scalar(event)) {
      problem = check::EventCheck{*audio_tags}.event(record::Bytes(event));
    }
    if (problem) problem->insert(0, "the record is no Event that TensorBoard can read: ");
    return problem;
  };
}

}  // namespace tfeventd::reading
