#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace tfeventd {

// What a logging call does when the process's backlog is full.
enum class WhenFull {
  kBlock,  // Wait for room.
  kDrop,   // Drop the event, count it and warn.
};

struct Options {
  // The daemon's socket. Default: TFEVENTD_SOCKET, else the system service for a run and the
  // private daemon for a directory.
  std::string socket{};

  // Ends the name of the event file.
  std::string filename_suffix{};

  // Make no folder or file before the first event.
  bool lazy = false;

  // For a resumed job: hides what earlier jobs logged to the run at this step and after.
  // TensorBoard's default loader ignores it, and drops a tag's points only as they are logged
  // again.
  std::optional<int64_t> purge_step{};

  // Default: TFEVENTD_WHEN_FULL ("block" or "drop"), else what the daemon's config says.
  std::optional<WhenFull> when_full{};

  // How long flush(), sync() and close() wait without progress. Default: TFEVENTD_TIMEOUT in
  // seconds, else 30 s.
  std::optional<std::chrono::milliseconds> timeout{};

  // The same for a logging call that finds the backlog full. It is long because giving up throws
  // into the training loop. Default: TFEVENTD_BLOCK_TIMEOUT in seconds, else 10 minutes.
  std::optional<std::chrono::milliseconds> block_timeout{};

  // Takes each warning, on any thread, and must not call a writer. Default: a line on stderr.
  std::function<void(std::string_view)> on_warning{};

  // Called on the waiting thread at least every 50 ms of a wait. Throw from it to end the wait.
  std::function<void()> on_wait{};
};

}  // namespace tfeventd
