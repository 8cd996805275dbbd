#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "os/mutex.h"

namespace tfeventd {

// What a daemon is configured with. Refusals name a limit by its key in the config file, which is
// the member's name.
struct Settings {
  std::filesystem::path socket;
  std::filesystem::path logdir;  // Absolute. If empty, the daemon takes only directories.

  // For files, folders and the socket. Server puts the process's here and clears that, since a
  // job's directory gets the job's own.
  mode_t umask = 022;

  // Connecting needs write permission. Default: what the umask leaves.
  std::optional<mode_t> socket_mode;

  // Runs go to <logdir>/<user>/<run>, readable by that user and one group: by default the daemon's.
  bool per_user = false;
  std::optional<gid_t> reader_group;

  uint64_t max_disk_bytes_per_user = 0;  // 0 for no limit. It needs per_user.
  uint64_t min_free_bytes = 0;

  std::string metrics_listen;  // Empty for no metrics.

  bool drop_when_full = false;

  uint64_t max_event_bytes = uint64_t{128} << 20;   // 1 KiB to 1 GiB.
  uint64_t queue_bytes = uint64_t{256} << 20;       // 1 MiB or more.
  uint64_t max_backlog_bytes = uint64_t{64} << 20;  // 256 KiB to 4 GiB.
  uint64_t max_run_name_bytes = 1024;               // At most 4,000.
  uint64_t max_run_name_levels = 32;
  uint64_t max_connections_per_user = 4096;
  uint64_t max_open_runs_per_user = 100'000;  // At most 1,000,000.
  uint64_t max_ring_bytes_per_user = uint64_t{4} << 30;
  uint64_t max_open_files = 256;  // Event files kept open between writes.

  uint64_t rotate_bytes = uint64_t{1} << 30;  // 1 KiB or more.
  std::chrono::milliseconds sync_interval = std::chrono::seconds(5);
  std::chrono::milliseconds drain_timeout = std::chrono::seconds(30);

  // Exit after this long without a client; 0 for never.
  std::chrono::milliseconds idle_exit{0};

  // Where a private daemon's clients keep their rings, and it adopts them. Empty for any other.
  std::filesystem::path ring_folder;

  // Takes over what cannot change while the daemon runs. Returns the keys in which that differed.
  std::vector<std::string_view> keep_fixed_keys_of(const Settings& running);
};

// The settings in effect, which a reload replaces while writers are at work. For any thread.
class CurrentSettings {
 public:
  explicit CurrentSettings(const Settings& settings) { set(settings); }

  std::shared_ptr<const Settings> operator->() const { return get(); }
  std::shared_ptr<const Settings> get() const {
    const os::Lock lock(mutex_);
    return settings_;
  }

  void set(const Settings& settings) {
    const os::Lock lock(mutex_);
    settings_ = std::make_shared<const Settings>(settings);
  }

 private:
  mutable os::Mutex mutex_;
  std::shared_ptr<const Settings> settings_ GUARDED_BY(mutex_);
};

}  // namespace tfeventd
