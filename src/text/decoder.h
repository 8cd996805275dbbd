#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

namespace tfeventd::text {

// Turns UTF-8, UTF-16 or UTF-32 into UTF-8, in whatever pieces it arrives. RapidJSON tells them
// apart and converts them. A byte-order mark stays in the text, and a bad character stays bad for
// is_utf8(). For one thread at a time.
class Decoder {
 public:
  static constexpr size_t kHeadBytes = 4;

  Decoder();
  ~Decoder();

  // The text of the next piece. Unless that is the last, an unfinished character waits for its
  // rest, and the first piece has kHeadBytes or more.
  std::string decode(std::string_view piece, bool last);

 private:
  struct Stream;

  std::unique_ptr<Stream> stream_;  // From the first piece on.
  std::string waiting_;
};

}  // namespace tfeventd::text
