#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "reading/folder.h"

namespace tfeventd::reading {

// What a reader had to skip.
struct Damage {
  enum class Kind {
    kTornTail,
    kCorrupt,
    kNoEvent,     // A record with good checksums.
    kTooLarge,    // A good record for which there is no memory.
    kUnreadable,  // The rest of the file; `cause` names it.
  };

  // Whether it may meet one reading of a file and spare another.
  bool is_passing() const { return kind == Kind::kTooLarge || kind == Kind::kUnreadable; }

  Kind kind;
  const ListedFile& file;
  uint64_t offset = 0;
  uint64_t size = 0;
  std::string_view cause;
};

// What the walk of a log directory had to leave out.
struct Skipped {
  enum class Kind {
    kUnreadable,
    kLoop,    // A link to a folder above it.
    kNoFile,  // A pipe, a socket, a broken link.
  };

  Kind kind;
  std::filesystem::path path;
  std::string folder;  // The name of the folder that it is, or is in.
  std::error_code cause;
};

// Whom a reader tells what is not its result; each may be empty. Where several runs are read at
// once, they are called on any thread.
struct Listener {
  std::function<void(const Damage&)> damage;
  std::function<void(const std::string&)> warn;
  std::function<void(uint64_t bytes)> advance;
  std::function<void(const Skipped&)> skipped;
};

// For the libraries, to which damage is a warning. A file that cannot be read throws Error.
Listener warning_listener(const std::function<void(const std::string&)>& warn);

}  // namespace tfeventd::reading
