// Keeps out what would stop one of TensorBoard's loaders. The check walks the bytes once and builds
// no message, so it needs no memory however large the event is. It is stricter than protobuf's C++
// parser where TensorBoard's Rust loader is: a known field of the wrong wire type is an error.
#pragma once

#include <unordered_set>

#include "check/fields.h"
#include "os/mutex.h"

namespace tfeventd::check {

// The tags that each run has used for audio. TensorBoard goes by the first metadata of a tag, so a
// later value is audio though it does not say so. For any thread.
class AudioTags {
 public:
  // Returns whether the tag is audio, which it stays once a value `says_so`.
  bool is_audio(std::string_view run, std::string_view tag, bool says_so);

 private:
  os::Mutex mutex_;
  std::unordered_set<size_t> hashes_ GUARDED_BY(mutex_);
};

struct EventCheck {
  AudioTags& audio_tags;
  std::string_view run;

  // Applies only the rules that every release has had. A note counts the events that passed the
  // check of the daemon that wrote it, so a replay must pass the same ones.
  bool replaying = false;

  // These say what is wrong, or nothing.
  std::optional<std::string> event(Bytes bytes) const;
  std::optional<std::string> summary(Bytes bytes) const;
};

// Recognises the usual event with one scalar and a short ASCII tag. Whatever it accepts, EventCheck
// accepts too.
bool is_plain_scalar(std::string_view event);

}  // namespace tfeventd::check
