#pragma once

#include "store/job.h"

namespace tfeventd::writer {

// What a daemon leaves in a ring's run table for the next one. It is stored as text, with a
// checksum, since a kill may tear it and a long path may cut it short.
struct JobNote {
  store::JobPlace place;
  bool has_begun = false;  // In that file.

  std::string text() const;

  // An empty note for anything but what text() made.
  static JobNote from(std::string_view untrusted);
};

}  // namespace tfeventd::writer
